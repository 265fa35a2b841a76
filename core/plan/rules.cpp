#include "core/plan/rules.hpp"

#include "core/manifest/manifest_schema.hpp"
#include "core/manifest/schema_check.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

bool any_rule_matches(const Json& rules, const Dataset& dataset) {
  return std::ranges::any_of(
      rules, [&](const Json& rule) { return rule_matches(rule.get_ref<const std::string&>(), dataset); });
}

bool is_change_or_control_table(const Dataset& dataset) {
  const std::string name = lower_case(dataset.name);
  return name.ends_with("__ct") || name.starts_with("_weir_") || name.starts_with("attrep_") ||
         name.starts_with("_sdc_");
}

void overlay(Json& settings, const Json& given) {
  for (const auto& [name, value] : given.items()) {
    if (name == "transform") {
      settings[name].insert(settings[name].end(), value.begin(), value.end());
    } else {
      settings[name] = value;
    }
  }
}

Json with_rules(Json settings, const Manifest& manifest, const Dataset& dataset) {
  settings["transform"] = Json::array();
  overlay(settings, manifest.defaults);
  for (const auto& rule : manifest.datasets) {
    if (rule_matches(rule.pattern, dataset)) overlay(settings, rule.settings);
  }
  return settings;
}

}  // namespace

bool rule_matches(const std::string& rule, const Dataset& dataset) {
  if (matches(rule, dataset.schema_name + "." + dataset.name)) return true;
  return (dataset.schema_name.empty() || rule.find('.') == std::string::npos) && matches(rule, dataset.name);
}

bool is_listed(const Manifest& manifest, const Dataset& dataset) {
  return std::ranges::any_of(manifest.datasets, [&](const DatasetRule& rule) {
    return !is_pattern(rule.pattern) && rule_matches(rule.pattern, dataset);
  });
}

bool is_selected(const Manifest& manifest, const Dataset& dataset) {
  if (is_listed(manifest, dataset)) return true;
  const bool wildcards_apply = !is_change_or_control_table(dataset);
  const auto includes = [&](const std::string& rule) {
    return (wildcards_apply || !is_pattern(rule)) && rule_matches(rule, dataset);
  };
  if (manifest.select.is_null()) {
    return manifest.datasets.empty()
               ? wildcards_apply
               : std::ranges::any_of(manifest.datasets, includes, &DatasetRule::pattern);
  }
  return std::ranges::any_of(text_list(manifest.select, "include"), includes) &&
         !any_rule_matches(manifest.select.at("exclude"), dataset);
}

Json settings_for(const Manifest& manifest, const Dataset& dataset) {
  return with_rules(defaults_of(dataset_schema()), manifest, dataset);
}

bool asks_for_deletes(const Manifest& manifest, const Dataset& dataset) {
  const Json given = with_rules(Json::object(), manifest, dataset);
  return given.contains("deletes") || given.contains(Json::json_pointer("/detect/options/find_deletes"));
}

std::string plugin_options(const Json& settings, const char* side, const Component& component) {
  return (settings.contains(side) ? settings.at(side).at(component.name)
                                  : defaults_of(component.dataset_options_schema))
      .dump();
}

bool keeps_column(const Json& settings, const Column& column) {
  if (column.name.starts_with(WEIR_COLUMN_UNCHANGED_PREFIX)) {
    return keeps_column(settings,
                        {column.name.substr(std::strlen(WEIR_COLUMN_UNCHANGED_PREFIX)), column.type});
  }
  const auto any_matches = [&](const char* list) {
    return std::ranges::any_of(settings.at("columns").at(list), [&](const Json& pattern) {
      return matches(pattern.get_ref<const std::string&>(), column.name);
    });
  };
  // A source's own _weir_ columns stay unless they are excluded by name.
  if (column.name.starts_with("_weir_")) {
    const Json& excluded = settings.at("columns").at("exclude");
    return std::ranges::none_of(excluded, [&](const Json& pattern) {
      const auto& text = pattern.get_ref<const std::string&>();
      return text.starts_with("_weir_") && matches(text, column.name);
    });
  }
  const Json& included = settings.at("columns").at("include");
  if (column.metadata.contains(WEIR_META_OPTIONAL) &&
      std::ranges::find(included, Json(column.name)) == included.end())
    return false;
  return any_matches("include") && !any_matches("exclude");
}

size_t priority_rank(const Json& settings) {
  const Json& order = dataset_schema().at("properties").at("priority").at("enum");
  return static_cast<size_t>(std::ranges::find(order, settings.at("priority")) - order.begin());
}

}  // namespace weir::core
