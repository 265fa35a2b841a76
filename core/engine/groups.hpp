// Reads the feeds that share a position, as those of a log or a tap do.
#pragma once

#include "core/engine/group_read.hpp"

namespace weir::core {

// What all the groups of a run share.
struct GroupContext {
  Session& session;
  const std::vector<SelectedDataset>& selected;  // A source must keep its log for all of these.
  const RunOptions& options;
  std::function<void(DatasetResult& result, const Error& error)> fail;
  std::function<void(DatasetResult& result)> succeed;
};

// One member's failure stops no other, where the source allows that. `datasets` are in the order in which
// they commit. Those that belong to no group are passed over.
void run_groups(const GroupContext& context, const std::vector<Member>& datasets);

}  // namespace weir::core
