// Compares a dataset's table with its source, and changes neither.
#pragma once

#include "core/engine/reader.hpp"

namespace weir::core {

// The dataset's entry in the output of `weir verify --json`. A failure is in it too.
Json verify_dataset(Session& session, const DatasetPlan& plan, size_t max_examples);

}  // namespace weir::core
