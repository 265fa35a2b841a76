// Reads the feeds that share a position, as those of a log or a tap do.
#pragma once

#include "core/engine/job.hpp"
#include "core/plan/planner.hpp"

namespace weir::core {

struct Member {
  DatasetResult* result;
  const Peers* peers;
};

// What all the groups of a run share.
struct GroupContext {
  Session& session;
  const std::vector<SelectedDataset>& selected;  // A source must keep its log for all of these.
  const RunOptions& options;
  std::function<void(DatasetResult& result, const Error& error)> fail;
};

// One member's failure stops no other, where the source allows that. `datasets` are in the order in which
// they commit. Those that belong to no group are passed over.
void run_groups(const GroupContext& context, const std::vector<Member>& datasets);

// The members' stages or tables failed, and not the source. Without that member, the others may succeed.
class MemberFailure : public Error {
 public:
  MemberFailure(const Error& error, const DatasetResult* member) : Error(error), suspect(member) {}
  const DatasetResult* suspect;  // Null if the commit failed.
};

// One attempt at one group.
void read_group(const GroupContext& context, const std::vector<Member>& members);

}  // namespace weir::core
