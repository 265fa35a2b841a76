// Checks of a library as a whole.
#include <link.h>

#include <format>
#include <fstream>

#include "core/loader/library.hpp"
#include "tools/conformance/check.hpp"

namespace weir::conformance {
namespace {

void check_loads(Subject& subject) {
  std::set<std::string> titles;
  for (const core::Component& component : core::load_library(subject.library())) {
    require(titles.insert(component.title()).second,
            "it has the " + component.title() + " twice; rename one");
    require(component.abi.summary != nullptr && *component.abi.summary != '\0',
            "give the " + component.title() + " a summary");
  }
  require(!titles.empty(), "it describes no component");
}

void check_version(Subject& subject) {
  core::PluginEntry entry = nullptr;
  try {
    entry = core::open_library(subject.library());
  } catch (const Error&) {
    throw Skip("it does not load");
  }
  for (const auto& [major, minor] : {std::pair<uint32_t, uint32_t>{WEIR_ABI_MAJOR, 0},
                                     {WEIR_ABI_MAJOR, WEIR_ABI_MINOR + 100},
                                     {WEIR_ABI_MAJOR + 1, 0}}) {
    const WeirPlugin* plugin = entry(major, minor);
    const std::string host = std::format("to a host of ABI {}.{} it gives ", major, minor);
    require(plugin != nullptr, host + "NULL; return the description to every host, which decides for itself");
    require(plugin->abi_major == WEIR_ABI_MAJOR && plugin->abi_minor < WEIR_ABI_MINOR + 100,
            host +
                "another version than this SDK's; give the WEIR_ABI_MAJOR and WEIR_ABI_MINOR that it was "
                "built with");
  }
}

template <class Struct>
Struct read_at(std::ifstream& file, size_t offset) {
  Struct value{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::vector<std::string> exported_symbols(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  skip_unless(file && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0, "it is no shared library");
  const auto section = [&](size_t index) {
    return read_at<ElfW(Shdr)>(file, header.e_shoff + (index * header.e_shentsize));
  };
  std::vector<std::string> names;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const auto table = section(index);
    for (size_t at = 0; table.sh_type == SHT_DYNSYM && at < table.sh_size && file; at += sizeof(ElfW(Sym))) {
      const auto symbol = read_at<ElfW(Sym)>(file, table.sh_offset + at);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS ||
          ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        continue;
      const size_t place = section(table.sh_link).sh_offset + symbol.st_name;
      std::getline(file.seekg(static_cast<std::streamoff>(place)), names.emplace_back(), '\0');
    }
  }
  return names;
}

void check_symbols(Subject& subject) {
  const std::set<std::string> allowed{"weir_plugin_entry", "_init", "_fini", "_edata", "_end", "__bss_start"};
  auto others = exported_symbols(subject.library());
  std::erase_if(others, [&](const std::string& name) {
    return allowed.contains(name) || name.find("asan") != std::string::npos;
  });
  if (others.empty()) return;
  throw Failure(std::format(
      "it exports {} more, such as {}; build it with weir_add_plugin(), or with the flags of pkg-config",
      others.size(), shown(others.front())));
}

}  // namespace

std::vector<Check> library_checks() {
  return {{"library.loads", check_loads,
           "Weir's loader takes it, and each component has a name, a summary and the required functions."},
          {"library.version", check_version,
           "It gives its description, and its own ABI version, to a host of any version."},
          {"library.symbols", check_symbols,
           "It exports weir_plugin_entry and nothing else, so that it cannot clash with another plugin."}};
}

}  // namespace weir::conformance
