// One read of a group. One thread reads; another takes each member's events through its stages, and commits the
// members in one transaction.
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

  const DatasetResult* suspect;               // Null if the commit failed, and names no table.
  std::vector<const DatasetResult*> writing;  // Then these had rows in it.
  bool must_wait = false;                     // See WEIR_RETRY_ALONE.
};

// For a read that goes on after it has caught up. It ends when it is asked to, when a member is stale, and when
// rows are due to be counted.
struct Following {
  // These are called on the reading thread.
  std::function<std::set<std::string>()> loading;  // By scope. See WEIR_SELECTION_LOADING.
  std::function<bool()> must_stop;
  // Nothing while the log may not be freed. Else the new checkpoints of the members that others read, by scope.
  std::function<std::optional<std::map<std::string, std::string>>()> take_positions;
  // On the other thread, after each commit. All members, also those not named, now have what came before `as_of`.
  std::function<void(const std::vector<DatasetResult*>& members, int64_t as_of, bool caught_up)> committed;
};

// The source must keep its log for all that are `selected`. True if a read that was to follow has ended in order
// to count rows.
bool read_group(Session& session, const std::vector<SelectedDataset>& selected, const RunOptions& options,
                const std::vector<Member>& members, const Following* following = nullptr);

}  // namespace weir::core
