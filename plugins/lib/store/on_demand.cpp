#include "plugins/lib/store/on_demand.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <weir/error.hpp>

namespace weir {

void* load_function(const std::string& library, const char* name) {
  static const std::filesystem::path folder = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&load_function), &self);
    return std::filesystem::absolute(self.dli_fname).parent_path();
  }();
  void* handle = dlopen((folder / ("libweir_" + library + ".so")).c_str(), RTLD_NOW);
  void* function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr)
    throw config_error("a part of Weir is missing, or was left out of this build: " +
                       string_or_empty(dlerror()));
  return function;
}

}  // namespace weir
