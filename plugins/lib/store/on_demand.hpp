// Loads one of Weir's libraries on first use, so that a plugin does not always load what it seldom needs.
#pragma once

#include <string>

namespace weir {

// From libweir_LIBRARY.so, which then stays loaded.
void* load_function(const std::string& library, const char* name);

}  // namespace weir

// The address of an extern "C" function of that library.
#define WEIR_ON_DEMAND(library, function) \
  reinterpret_cast<decltype(&(function))>(weir::load_function(library, #function))
