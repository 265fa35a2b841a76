#include "tools/weir/suggestion.hpp"

namespace weir::cli {
namespace {

bool tells_time_of_change(const Column& column) {
  const std::string name = lower_case(column.name);
  return column.type.is_moment() &&
         std::ranges::any_of(std::array{"update", "modif", "changed"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

Suggestion by_watermark(const Json& options, std::string reason) {
  Json detect{{"plugin", "watermark"}};
  detect.update(options);
  return {{{"detect", detect}}, std::move(reason)};
}

}  // namespace

Suggestion suggest_for(const Dataset& dataset, const std::vector<Dataset>& listing, bool merges) {
  if ((dataset.flags & WEIR_DATASET_FEED) != 0) return {.reason = "The source itself tells what is new."};
  const Json reload{{"detect", "reload"}};
  if (!merges) return {reload, "Replaced on each run, since the target cannot merge."};
  if (dataset.columns.key().empty())
    return {reload, "Replaced on each run. Name a 'key' to find changes instead."};
  const auto is_change_table = [&](const Dataset& other) {
    return other.schema_name == dataset.schema_name &&
           lower_case(other.name) == lower_case(dataset.name) + "__ct";
  };
  if (std::ranges::any_of(listing, is_change_table))
    return by_watermark({{"preset", "replicate"}}, "It has a change table, as Qlik Replicate writes them.");
  if (std::ranges::any_of(dataset.columns,
                          [](const Column& column) { return lower_case(column.name) == "_sdc_batched_at"; }))
    return by_watermark({{"preset", "stitch"}}, "Stitch loads it.");
  const auto time = std::ranges::find_if(dataset.columns, tells_time_of_change);
  if (time == dataset.columns.end())
    return {{{"detect", "compare"}}, "Read whole, and only its changes are written."};
  return by_watermark(
      {{"column", time->name}},
      "An update that leaves that column alone cannot be seen; if there are any, use 'detect: compare'.");
}

}  // namespace weir::cli
