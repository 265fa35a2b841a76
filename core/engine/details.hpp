// The comments and indexes that a dataset's table is to have. See WeirDetails.
#pragma once

#include "core/engine/dataset_tables.hpp"

namespace weir::core {

// In the target's names, or "" for none. `columns` are as they leave the transforms.
std::string details_for(const DatasetPlan& plan, const Schema& columns, DatasetTables& tables);

// The former details without the indexes that the source has dropped since, if it has. Their rows may be ones that
// they would refuse.
std::optional<std::string> without_dropped_indexes(const DatasetPlan& plan, const std::string& former);

}  // namespace weir::core
