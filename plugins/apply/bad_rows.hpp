// The rows of a feed that its table cannot take.
#pragma once

#include "plugins/apply/target_table.hpp"

namespace weir::apply {

// By their places in the batch.
std::map<size_t, Rejection> find_bad_rows(const Settings& settings, const TargetTable& table,
                                          const Schema& feed, const Batch& batch);

}  // namespace weir::apply
