// Plans a whole pipeline. It connects to both ends, and changes neither.
#pragma once

#include "core/plan/discovery.hpp"

namespace weir::core {

// Enough of a dataset to tell its source that a log must be kept for it.
struct SelectedDataset {
  const SourceEntry* source = nullptr;
  std::string scope;
  Selection selection;
  bool needs_whole_runs = false;
};

struct Plan {
  std::vector<DatasetPlan> datasets;  // By priority, then name.
  std::optional<Scope> first_match;
  // All that the rules select, those that will not run included.
  std::vector<SelectedDataset> selected;
  // Whether a follower can stream their groups.
  bool groups_can_stream = false;
};

// Under `reload`, the filter also lets in the peers of the datasets that it names. See RunOptions::erases.
Plan make_plan(Session& session, const Filter& filter, bool reload = false, bool erases = false);

// Drops the datasets that the filter does not name; it is a usage error if that leaves none.
void apply_filter(std::vector<DatasetPlan>& datasets, const Filter& filter, bool whole_tables = false);

}  // namespace weir::core
