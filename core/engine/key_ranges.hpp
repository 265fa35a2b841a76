// Finds, by digests that the source and the target make, the ranges of keys in which a dataset and its table differ.
#pragma once

#include "core/engine/dataset_tables.hpp"

namespace weir::core {

// The two texts are as WeirSelection.key_ranges, each with its side's names.
struct DifferingRanges {
  std::string in_source;
  std::string in_target;
  int64_t equal_rows = 0;  // Those of the other ranges.
};

// Nothing if they cannot be found so, or if to read every row is quicker. Otherwise the source's next call must be
// its read of those ranges. `ignored` names the columns that need not be equal.
std::optional<DifferingRanges> find_differing_ranges(const DatasetPlan& plan, SourceHandle& source,
                                                     DatasetTables& tables,
                                                     const std::vector<std::string>& ignored);

}  // namespace weir::core
