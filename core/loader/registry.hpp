// Finds plugin libraries, and what they declare.
#pragma once

#include <weir/json.hpp>

#include <filesystem>
#include <list>
#include <mutex>

#include "core/support/refusal.hpp"

namespace weir::core {

inline constexpr std::array kind_names{"source", "detector", "transform", "target"};
std::string kind_name(int32_t kind);

struct Component {
  WeirComponent abi{};
  std::string name;
  std::string library;
  std::string version;
  Json options_schema;
  Json dataset_options_schema;
  bool borrows_types = false;  // It is a source that has the dataset option `types` only from the host.

  bool can(uint64_t capability) const { return (abi.capabilities & capability) == capability; }
  // "source 'odbc'"
  std::string title() const { return kind_name(abi.kind) + " " + shown(name); }
  bool can_scan() const { return extension<WeirScan>(WEIR_SCAN).has_value(); }
  bool can_follow() const { return extension<WeirFollow>(WEIR_FOLLOW).has_value(); }
  bool can_merge() const { return can(WEIR_TARGET_UPSERT | WEIR_TARGET_DELETE); }
  // "the target 'files' cannot upsert rows"
  Error cannot(const std::string& ability) const {
    return config_error("the " + title() + " cannot " + ability);
  }
  void validate(const Json& options) const;

  template <class Api>
  Api api() const {
    return known_part(static_cast<const Api*>(abi.api));
  }
  template <class Api>
  std::optional<Api> extension(const char* id) const {
    const void* table = abi.extension != nullptr ? abi.extension(id) : nullptr;
    return table != nullptr ? std::optional(known_part(static_cast<const Api*>(table))) : std::nullopt;
  }
};

// A component, with the options that a manifest gives it.
struct PluginUse {
  const Component* component = nullptr;
  Json options = Json::object();
};

class Registry {
 public:
  // Looks in `paths` (folders or libraries), then in WEIR_PLUGIN_PATH, then beside the program. Of two
  // components with one name, the first wins.
  explicit Registry(const std::vector<std::string>& paths);

  // A plugin that is part of the program.
  void add(const WeirPlugin* plugin);
  // Safe from any thread.
  const Component& find(int32_t kind, const std::string& name);
  std::vector<const Component*> all();
  // Why each library that was tried could not be used.
  std::vector<std::string> failures() const;

 private:
  struct Library {
    std::filesystem::path file;
    bool bundled = false;
    bool tried = false;
    std::string failure;
    std::list<Component> components;
  };

  void add_libraries(const std::filesystem::path& path, bool bundled);
  static const Component* look_in(Library& library, int32_t kind, const std::string& name);

  std::list<Library> libraries_;
  std::mutex finding_;
};

}  // namespace weir::core
