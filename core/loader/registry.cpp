#include "core/loader/registry.hpp"

#include <ranges>
#include <set>

#include "core/loader/library.hpp"
#include "core/support/crash.hpp"
#include "core/support/names.hpp"

namespace weir::core {

namespace fs = std::filesystem;

std::string kind_name(int32_t kind) { return kind_names.at(static_cast<size_t>(kind - WEIR_SOURCE)); }

void Component::validate(const Json& options) const {
  const CrashContext crash_context("the " + title());
  if (abi.validate != nullptr) call(abi.validate, options.dump().c_str());
}

Registry::Registry(const std::vector<std::string>& paths) {
  for (const auto& path : paths) {
    if (!fs::exists(path)) throw Refusal("--plugin-path: there is no " + shown(path));
    add_libraries(path, false);
  }
  const std::string listed = string_or_empty(std::getenv("WEIR_PLUGIN_PATH"));
  for (const auto path : std::views::split(listed, ':'))
    add_libraries(std::string(path.begin(), path.end()), false);
  add_libraries(program_folder().parent_path() / "lib/weir/plugins", true);
}

void Registry::add_libraries(const fs::path& path, bool bundled) {
  std::set<fs::path> files;
  std::error_code unreadable;
  if (fs::is_regular_file(path, unreadable)) files.insert(path);
  for (const auto& entry : fs::directory_iterator(path, unreadable)) {
    if (entry.path().extension() == ".so") files.insert(entry.path());
  }
  for (const auto& file : files) libraries_.push_back({.file = fs::absolute(file), .bundled = bundled});
}

void Registry::add(const WeirPlugin* plugin) {
  libraries_.push_front({.tried = true, .components = components_of(plugin, "")});
}

const Component* Registry::look_in(Library& library, int32_t kind, const std::string& name) {
  if (!library.tried) {
    library.tried = true;
    const CrashContext crash_context("the library " + library.file.string());
    try {
      library.components = load_library(library.file);
    } catch (const std::exception& error) {
      library.failure = library.file.string() + ": " + error.what();
    }
  }
  const auto found = std::ranges::find_if(
      library.components, [&](const Component& one) { return one.abi.kind == kind && one.name == name; });
  return found != library.components.end() ? &*found : nullptr;
}

const Component& Registry::find(int32_t kind, const std::string& name) {
  const std::scoped_lock lock(finding_);
  // Bundled libraries bring large ones with them, so at first only the one of that name is opened.
  for (const bool all_bundled : {false, true}) {
    for (Library& library : libraries_) {
      const bool namesake = library.file.stem() == name;
      if (library.bundled && !namesake && !all_bundled) continue;
      if (const Component* component = look_in(library, kind, name)) return *component;
      if (namesake && !library.failure.empty()) throw Refusal(library.failure);
    }
  }
  std::vector<std::string> known;
  for (const Component* component : all()) {
    if (component->abi.kind == kind) known.push_back(component->name);
  }
  const auto unusable = failures();
  throw Refusal("there is no " + kind_name(kind) + " plugin " + shown(name) + suggestion(name, known) +
                (unusable.empty() ? "" : " (not loaded: " + join(unusable, "; ") + ")"));
}

std::vector<const Component*> Registry::all() {
  std::map<std::pair<int32_t, std::string>, const Component*> first;
  for (Library& library : libraries_) {
    look_in(library, 0, "");
    for (const Component& component : library.components)
      first.try_emplace({component.abi.kind, component.name}, &component);
  }
  const auto components = std::views::values(first);
  return {components.begin(), components.end()};
}

std::vector<std::string> Registry::failures() const {
  std::vector<std::string> result;
  for (const Library& library : libraries_) {
    if (!library.failure.empty()) result.push_back(library.failure);
  }
  return result;
}

}  // namespace weir::core
