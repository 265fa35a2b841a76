// Matches the manifest's rules against what the sources have.
#pragma once

#include "core/plan/dataset_plan.hpp"

namespace weir::core {

// The command line's --dataset and --source. Empty lists match everything.
struct Filter {
  std::vector<std::string> datasets;
  std::vector<std::string> sources;

  bool has(const SourceEntry& source) const;
  bool has(const Dataset& dataset) const;
  bool has(const DatasetState& state) const;
};

struct Discovery {
  // One for each selected dataset and source, by priority and then name. Not yet described, nor filtered by
  // name.
  std::vector<DatasetPlan> datasets;
  std::map<const SourceEntry*, std::vector<Dataset>> listings;
  // To commit, when `select.future` is false and the first match is not stored yet.
  std::optional<Scope> first_match;
};

// `use_state` brings in what the target knows: the pipeline's own output, vanished tables and the first
// match.
Discovery discover(Session& session, const Filter& filter, bool use_state);

}  // namespace weir::core
