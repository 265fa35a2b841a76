// One attempt at reading feeds that share a position. One thread reads; another takes each member's events
// through its stages, and commits all members in one transaction.
#pragma once

#include "core/engine/job.hpp"
#include "core/plan/planner.hpp"

namespace weir::core {

struct Member {
  DatasetResult* result;
  const Peers* peers;
};

// The members' stages or tables failed, and not the source. Without that member, the others may succeed.
class MemberFailure : public Error {
 public:
  MemberFailure(const Error& error, const DatasetResult* member) : Error(error), suspect(member) {}
  const DatasetResult* suspect;  // Null if the commit failed.
};

// `selected` has the datasets that the source must keep its log for.
void read_group(Session& session, const std::vector<Member>& members,
                const std::vector<SelectedDataset>& selected, const RunOptions& options);

}  // namespace weir::core
