#include "core/manifest/manifest.hpp"

#include "core/manifest/manifest_schema.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/manifest/schema_check.hpp"
#include "core/support/names.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

constexpr int64_t min_memory_bytes = 128'000'000;

std::optional<std::chrono::microseconds> optional_duration(const Json& object, const char* name) {
  return object.contains(name) ? std::optional(duration_of(object.at(name))) : std::nullopt;
}

std::string hash_of(const Node& node) {
  return stable_hash(Json::array({node.key, node.text}).dump() + join(node.children, "", hash_of));
}

std::string public_hash_of(const Node& node) {
  return stable_hash(Json::array({node.key, masked(node.text)}).dump() +
                     join(node.children, "", public_hash_of));
}

class ManifestReader {
 public:
  // Without a registry, only the outline is read.
  ManifestReader(const std::filesystem::path& file, const std::optional<std::string>& text,
                 Registry* registry)
      : registry_(registry), root_(read_manifest_tree(file, problems_, text)) {
    manifest_.folder = std::filesystem::absolute(file).parent_path();
  }

  Manifest read() {
    const Json top = check_against(root_, manifest_schema(), "", problems_);
    const Node* target = root_.find("target");
    manifest_.timezone = "UTC";
    check_top_values(top);
    if (registry_ != nullptr) {
      read_sources();
      if (target != nullptr) manifest_.target = read_plugin(*target, WEIR_TARGET, "target");
      read_rules();
    }
    manifest_.schedule = read_schedule(root_.find("schedule"), manifest_.timezone, problems_);
    problems_.throw_if_any();

    manifest_.name = top.at("name");
    manifest_.description = top.value("description", "");
    manifest_.tags = text_list(top, "tags");
    manifest_.version = hash_of(root_);
    manifest_.public_version = public_hash_of(root_);
    const Node* file = target->find("path");
    const auto place =
        std::filesystem::weakly_canonical(manifest_.folder / (file != nullptr ? file->text : ""));
    manifest_.target_version = stable_hash(place.string() + (file != nullptr ? "" : hash_of(*target)));
    if (top.contains("select"))
      manifest_.select = Select{top.at("select").get<Patterns>(), top.at("select").at("future")};
    const Json& naming = top.at("naming");
    manifest_.naming = {naming.value("database", ""), optional_at<std::string>(naming, "schema"),
                        optional_at<std::string>(naming, "control_schema"), naming.at("prefix"),
                        naming.at("case")};
    manifest_.hooks = top.at("hooks");
    manifest_.debug = top.at("debug");
    manifest_.commit_every = optional_duration(top.at("schedule"), "commit_every");

    const Json& limits = top.at("limits");
    manifest_.limits = {
        limits.at("connections"),          parse_size(limits.at("memory").get<std::string>()).value_or(0),
        limits.at("sequential"),           optional_duration(limits, "timeout"),
        limits.at("retry").at("attempts"), duration_of(limits.at("retry").at("backoff"))};
    return std::move(manifest_);
  }

 private:
  void check_top_values(const Json& top) {
    if (const Node* name = root_.find("name");
        name != nullptr && top.at("name").is_string() && name->text.empty()) {
      problems_.add(name->at, "name: it is empty");
    }
    if (const Node* zone = root_.find("timezone"); zone != nullptr && top.at("timezone").is_string()) {
      try {
        std::chrono::locate_zone(zone->text);
        manifest_.timezone = zone->text;
      } catch (const std::runtime_error&) {
        problems_.add(zone->at,
                      "timezone: " + shown(zone->text) + " is not a zone's name, such as Europe/Oslo");
      }
    }
    const Node* limits = root_.find("limits");
    const Node* memory = limits != nullptr ? limits->find("memory") : nullptr;
    if (memory != nullptr && parse_size(memory->text).value_or(min_memory_bytes) < min_memory_bytes) {
      problems_.add(memory->at, "limits.memory: must be at least 128MB");
    }
    const Node* naming = root_.find("naming");
    const Node* control = naming != nullptr ? naming->find("control_schema") : nullptr;
    if (control != nullptr && control->text.find("${") != std::string::npos) {
      problems_.add(control->at, "naming.control_schema: a pipeline has one, so it cannot hold ${...}");
    }
  }

  // `node` is the plugin's name, or a map of `plugin` and its options.
  PluginUse read_plugin(Node node, int32_t kind, const std::string& path,
                        const std::string& default_name = "") {
    PluginUse use;
    std::optional<Node> name = node.extract("plugin");
    if (node.shape == Node::Shape::scalar) name = std::exchange(node, Node{.at = node.at});
    if (!name && default_name.empty()) {
      problems_.add(node.at, path + ": 'plugin' is missing");
      return use;
    }
    try {
      use.component = &registry_->find(kind, name ? name->text : default_name);
    } catch (const Error& error) {
      problems_.add(name ? name->at : node.at, path + ": " + error.what());
      return use;
    }
    const size_t before = problems_.count();
    use.options = check_against(node, use.component->options_schema, path, problems_);
    const bool resolved = std::ranges::none_of(node.children, &Node::unresolved);
    try {
      if (problems_.count() == before && resolved) use.component->validate(use.options);
    } catch (const Error& error) {
      problems_.add(node.at, path + ": " + error.what());
    }
    return use;
  }

  void read_sources() {
    const Node* one = root_.find("source");
    const Node* several = root_.find("sources");
    if ((one != nullptr) == (several != nullptr && !several->children.empty())) {
      problems_.add(root_.at,
                    one != nullptr ? "give 'source' or 'sources', not both" : "'source' is missing");
    }
    if (one != nullptr) manifest_.sources.push_back({"", "", read_plugin(*one, WEIR_SOURCE, "source")});
    if (several == nullptr) return;
    for (Node entry : several->children) {
      const std::string schema = entry.extract("schema").value_or(Node()).text;
      if (entry.key.empty()) problems_.add(entry.at, "sources: each needs a name");
      manifest_.sources.push_back(
          {entry.key, schema, read_plugin(entry, WEIR_SOURCE, "sources." + entry.key)});
    }
  }

  void read_rules() {
    const Node* defaults = root_.find("defaults");
    manifest_.defaults = read_rule(defaults != nullptr ? *defaults : Node(), "defaults", true).settings;
    const Node* datasets = root_.find("datasets");
    if (datasets == nullptr || datasets->shape != Node::Shape::map) return;
    for (const Node& entry : datasets->children)
      manifest_.datasets.push_back(read_rule(entry, "datasets." + entry.key, is_pattern(entry.key)));
  }

  DatasetRule read_rule(const Node& node, const std::string& path, bool for_many) {
    Json checked = check_against(node, dataset_schema(), path, problems_);
    DatasetRule rule{.pattern = node.key};
    DatasetSettings& settings = rule.settings;
    for (const Node& child : node.children) {
      const std::string& name = child.key;
      if (!checked.contains(name)) continue;
      rule.given.insert(name);
      const std::string child_path = path + "." + name;
      if (name == "source") settings.source = read_dataset_options(child, child_path);
      if (name == "target") settings.target = read_dataset_options(child, child_path);
      if (name == "detect") settings.detect = read_detector(child, child_path);
      if (name == "transform") settings.transforms = read_transforms(child, child_path);
      if (name == "schedule") settings.schedule = read_schedule(&child, manifest_.timezone, problems_);
      if (name == "deletes") settings.asks_for_deletes = true;
      if (name == "history") check_history(child, child_path, checked.at(name));
      if (name == "max_deletes" && checked.at(name).is_string())
        checked[name] = read_max_deletes(child, child_path);
      if (name == "query" && for_many)
        problems_.add(child.at, child_path + ": a query needs a dataset name of its own");
    }
    // A value that was refused is null, and so has no type.
    if (problems_.count() == 0) checked.get_to(settings);
    return rule;
  }

  PluginUse read_detector(const Node& node, const std::string& path) {
    const Node* name =
        node.shape == Node::Shape::map && node.children.size() == 1 ? node.find("plugin") : &node;
    return name != nullptr && name->text == "reload" ? PluginUse() : read_plugin(node, WEIR_DETECTOR, path);
  }

  std::vector<PluginUse> read_transforms(const Node& node, const std::string& path) {
    const bool single = node.shape == Node::Shape::map || node.shape == Node::Shape::scalar;
    std::vector<PluginUse> steps;
    for (const Node& step : single ? std::vector{node} : node.children)
      steps.push_back(read_plugin(step, WEIR_TRANSFORM, path, plugin_defaults::transform));
    return steps;
  }

  void check_history(const Node& node, const std::string& path, Json& history) {
    if (history == true)
      history = defaults_of(dataset_schema().at("properties").at("history").at("anyOf").at(1));
    if (history.is_object() && history.at("backdated") == "truncate" && !history.contains("from"))
      problems_.add(node.at, path + ": 'backdated: truncate' needs 'from', the column that dates a row");
  }

  Json read_max_deletes(const Node& node, const std::string& path) {
    if (const auto count = parse_number<uint64_t>(node.text)) return {{"count", *count}};
    const bool percent = node.text.ends_with('%');
    const auto number =
        parse_number<double>(trimmed(std::string_view(node.text).substr(0, node.text.find('%'))));
    const double share = number.value_or(-1) / (percent ? 100 : 1);
    if (share >= 0 && share <= 1) return {{"share", share}};
    problems_.add(node.at, path + ": expected a count such as 1000, or a share such as 10%");
    return nullptr;
  }

  DatasetOptions read_dataset_options(const Node& node, const std::string& path) {
    std::map<std::string, Json> by_plugin;
    const auto add = [&](const Component* component) {
      if (component == nullptr || by_plugin.contains(component->name)) return;
      by_plugin[component->name] = check_against(node, component->dataset_options_schema, path, problems_);
      const Json types =
          component->borrows_types ? by_plugin[component->name].value("types", Json()) : Json();
      for (const Json& type : types) {
        try {
          if (type.is_string()) parse_type(type.get<std::string>());
        } catch (const Error& error) {
          problems_.add(node.at, path + ".types: " + error.what());
        }
      }
    };
    if (node.key == "target") {
      add(manifest_.target.component);
    } else {
      for (const auto& source : manifest_.sources) add(source.plugin.component);
    }
    return {by_plugin};
  }

  Registry* registry_;
  Problems problems_;
  Node root_;
  Manifest manifest_;
};

}  // namespace

Manifest load_manifest(const std::filesystem::path& file, Registry& registry,
                       const std::optional<std::string>& text) {
  return ManifestReader(file, text, &registry).read();
}

Outline load_outline(const std::filesystem::path& file) {
  return ManifestReader(file, std::nullopt, nullptr).read();
}

}  // namespace weir::core
