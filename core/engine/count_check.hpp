// Counts a table that follows a log against its source now and then. That finds what no change tells of, such
// as rows that someone has removed from the target.
#pragma once

#include "core/engine/dataset_tables.hpp"

namespace weir::core {

// For a dataset that is about to be read from its start.
void restart_counts(DatasetState& state, const DatasetPlan& plan, int64_t now);
std::optional<int64_t> next_count(const Manifest& manifest, const DatasetPlan& plan,
                                  const DatasetState& state, int64_t now);
// Notes the outcome in the state, which asks for a backfill if rows are missing or extra.
void record_count(DatasetState& state, const DatasetPlan& plan, DatasetTables& tables, int64_t source_rows,
                  int64_t now);

}  // namespace weir::core
