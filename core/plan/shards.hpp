// Splits a pipeline's datasets among runs that know nothing of each other.
#pragma once

#include "core/plan/discovery.hpp"

namespace weir::core {

// The main tables that are this shard's. The split goes only by the manifest and the sources' listings, which
// all shards see alike. `datasets` are all that the rules select, with their tables named.
std::set<Table> tables_of_shard(const std::vector<DatasetPlan>& datasets, Shard shard, Session& session);

}  // namespace weir::core
