#include "core/plan/rules.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/names.hpp"

namespace weir::core {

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
  const bool wildcards_apply =
      std::ranges::none_of(plugin_defaults::internal_tables,
                           [&](const char* pattern) { return matches(pattern, lower_case(dataset.name)); });
  const auto includes = [&](const std::string& rule) {
    return (wildcards_apply || !is_pattern(rule)) && rule_matches(rule, dataset);
  };
  if (!manifest.select) {
    return manifest.datasets.empty()
               ? wildcards_apply
               : std::ranges::any_of(manifest.datasets, includes, &DatasetRule::pattern);
  }
  const auto excludes = [&](const std::string& rule) { return rule_matches(rule, dataset); };
  return std::ranges::any_of(manifest.select->include, includes) &&
         std::ranges::none_of(manifest.select->exclude, excludes);
}

DatasetSettings settings_for(const Manifest& manifest, const Dataset& dataset) {
  DatasetSettings settings = manifest.defaults;
  for (const DatasetRule& rule : manifest.datasets) {
    if (rule_matches(rule.pattern, dataset)) rule.apply_to(settings);
  }
  if (settings.detect && settings.detect->options.contains(plugin_defaults::find_deletes_option))
    settings.asks_for_deletes = true;
  return settings;
}

bool keeps_column(const DatasetSettings& settings, const Column& column) {
  if (column.name.starts_with(WEIR_COLUMN_UNCHANGED_PREFIX)) {
    return keeps_column(settings,
                        {column.name.substr(std::strlen(WEIR_COLUMN_UNCHANGED_PREFIX)), column.type});
  }
  const auto& [include, exclude] = settings.columns;
  const auto names_it = [&](const std::string& pattern) { return matches(pattern, column.name); };
  // A source's own _weir_ columns stay unless they are excluded by name.
  if (column.name.starts_with("_weir_"))
    return std::ranges::none_of(exclude,
                                [&](const auto& one) { return one.starts_with("_weir_") && names_it(one); });
  if (column.metadata.contains(WEIR_META_OPTIONAL) && std::ranges::count(include, column.name) == 0)
    return false;
  return std::ranges::any_of(include, names_it) && std::ranges::none_of(exclude, names_it);
}

}  // namespace weir::core
