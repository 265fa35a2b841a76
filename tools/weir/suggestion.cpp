#include "tools/weir/suggestion.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/names.hpp"

namespace weir::cli {
namespace {

namespace defaults = core::plugin_defaults;

bool tells_time_of_change(const Column& column) {
  const std::string name = lower_case(column.name);
  return column.type.is_moment() &&
         std::ranges::any_of(std::array{"update", "modif", "changed"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

Suggestion by_name(const std::string& detector, const std::string& reason) {
  return {{{"detect", detector}}, reason, detector};
}

Suggestion incremental(const std::string& option, const std::string& value, const std::string& reason) {
  const std::string detector = defaults::incremental_detector;
  return {{{"detect", {{"plugin", detector}, {option, value}}}}, reason, detector + " " + value};
}

// `hint` is an entry of an option's "suggest"; see WeirComponent.
bool fits(const Json& hint, const Dataset& dataset, const std::vector<Dataset>& listing) {
  const std::string table = lower_case(core::replace_all(hint.value("table", ""), "%", dataset.name));
  const std::string column = lower_case(hint.value("column", ""));
  const auto is_table = [&](const Dataset& other) {
    return other.schema_name == dataset.schema_name && lower_case(other.name) == table;
  };
  const auto is_column = [&](const Column& one) { return lower_case(one.name) == column; };
  return table.empty() ? std::ranges::any_of(dataset.columns, is_column)
                       : std::ranges::any_of(listing, is_table);
}

}  // namespace

Suggestion suggest_for(const Dataset& dataset, const std::vector<Dataset>& listing, bool merges,
                       core::Registry& registry) {
  if ((dataset.flags & WEIR_DATASET_FEED) != 0) return {.reason = "The source itself tells what is new."};
  if (!merges) return by_name("reload", "Replaced on each run, since the target cannot merge.");
  if (dataset.columns.key().empty())
    return by_name("reload", "Replaced on each run. Name a 'key' to find changes instead.");
  const Json& schema = registry.find(WEIR_DETECTOR, defaults::incremental_detector).options_schema;
  for (const auto& [name, option] : schema.at("properties").items()) {
    for (const Json& hint : option.value("suggest", Json::array())) {
      if (fits(hint, dataset, listing)) return incremental(name, hint.at("value"), hint.at("reason"));
    }
  }
  const auto time = std::ranges::find_if(dataset.columns, tells_time_of_change);
  if (time == dataset.columns.end())
    return by_name(defaults::detector, "Read whole, and only its changes are written.");
  return incremental(
      defaults::column_option, time->name,
      "An update that leaves that column alone cannot be seen; if there are any, use 'detect: " +
          std::string(defaults::detector) + "'.");
}

}  // namespace weir::cli
