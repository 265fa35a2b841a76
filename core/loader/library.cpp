#include "core/loader/library.hpp"

#include <dlfcn.h>

#include <format>

namespace weir::core {
namespace {

bool has_required_functions(const Component& component) {
  if (component.abi.api == nullptr || component.abi.open == nullptr || component.abi.close == nullptr)
    return false;
  const auto all_set = [](auto... functions) { return ((functions != nullptr) && ...); };
  if (component.abi.kind == WEIR_SOURCE) {
    const auto api = component.api<WeirSourceApi>();
    return all_set(api.list, api.describe, api.read);
  }
  if (component.abi.kind == WEIR_TARGET) {
    const auto api = component.api<WeirTargetApi>();
    return all_set(api.info, api.map_types, api.describe, api.load_scopes, api.load_entries, api.set_up,
                   api.begin, api.prepare, api.write, api.commit, api.abort);
  }
  return all_set(component.api<WeirStageApi>().push);
}

Json parse_schema(const char* text, const Component& component) {
  Json schema = Json::parse(text != nullptr ? text : R"({"additionalProperties":false})", nullptr, false);
  if (!schema.is_object())
    throw bug_error("an options schema of its " + component.title() + " is not a JSON object");
  schema["type"] = "object";
  return schema;
}

}  // namespace

PluginEntry open_library(const std::filesystem::path& file) {
  // Never closed: any batch may still point into its code.
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::string cause = string_or_empty(dlerror());
    if (cause.starts_with(file.string() + ": ")) cause.erase(0, file.string().size() + 2);
    throw config_error("it cannot be loaded: " + cause);
  }
  void* entry = dlsym(library, "weir_plugin_entry");
  if (entry == nullptr) throw config_error("it is not a Weir plugin: it does not export weir_plugin_entry");
  return reinterpret_cast<PluginEntry>(entry);
}

std::list<Component> load_library(const std::filesystem::path& file) {
  return components_of(open_library(file)(WEIR_ABI_MAJOR, WEIR_ABI_MINOR), file);
}

std::list<Component> components_of(const WeirPlugin* given, const std::filesystem::path& file) {
  if (given == nullptr) throw bug_error("its weir_plugin_entry gave no description");
  const auto plugin = known_part(given);
  if (plugin.abi_major != WEIR_ABI_MAJOR) {
    throw config_error(std::format(
        "it was built for ABI {}.{}, but this Weir has ABI {}.{}; rebuild it against this Weir's SDK",
        plugin.abi_major, plugin.abi_minor, WEIR_ABI_MAJOR, WEIR_ABI_MINOR));
  }
  std::list<Component> components;
  for (uint32_t i = 0; i < plugin.component_count; ++i) {
    Component component;
    component.abi = known_part(plugin.components[i]);
    // A later minor version may bring kinds that this host does not know.
    if (component.abi.kind < WEIR_SOURCE || component.abi.kind > WEIR_TARGET) continue;
    component.name = printable(string_or_empty(component.abi.name));
    component.library = file.string();
    component.version = string_or_empty(plugin.version);
    if (component.name.empty() || !has_required_functions(component)) {
      throw bug_error("its " + component.title() + " lacks a name or a function that plugin.h requires");
    }
    // State entries are stored under the name and a slash.
    if (component.name.find('/') != std::string::npos)
      throw bug_error("the name of its " + component.title() + " has a slash");
    component.options_schema = parse_schema(component.abi.options_schema, component);
    component.dataset_options_schema = parse_schema(component.abi.dataset_options_schema, component);
    if (component.abi.kind == WEIR_SOURCE) {
      component.borrows_types = component.dataset_options_schema["properties"]
                                    .emplace("types", Json::parse(R"({
          "type": "object", "additionalProperties": {"type": "string"},
          "description": "Columns, each with the type to read it as; 'all numeric' stands for each column of that type"})"))
                                    .second;
    }
    components.push_back(std::move(component));
  }
  return components;
}

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace weir::core
