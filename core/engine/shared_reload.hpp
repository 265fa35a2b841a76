// The reload of a shared table that keeps its rows meanwhile. The datasets of one source take turns. Each writes
// what differs and leaves its keys in a folder, and then a sweep removes what none of them gave.
//
// The keys are good only for the pass that noted them. So each turn stores its pass, the sweep takes those marks
// off, and any other mark means that the reload must begin again.
#pragma once

#include "core/engine/start.hpp"

namespace weir::core {

class SharedReload {
 public:
  // They must outlive it.
  SharedReload(Session& session, TargetHandle& target, const DatasetPlan& plan, const Peers& peers,
               const RunOptions& options);

  // For the leader. Otherwise it replaces the rows, and the others bring theirs back.
  bool can_begin() const;
  // Why that would lose something, and what to do about it, or "".
  std::string harm_of_replacing() const;
  // Whether none of the others still has to read from the beginning, or is known to fail.
  bool can_end() const;
  // The name of one of the others that has a mark, or is about to get one, or "".
  std::string asker() const;

  // For the others: whether the leader has taken its turn in this pass.
  bool has_begun() const;
  // Or in any pass, so that the table has kept its rows.
  bool is_under_way() const;

  // Whether its rows can come among its changes.
  bool can_mend(const DatasetState& state) const;

  void take_turn(Start& start) const;

 private:
  DatasetState first_state(const DatasetPlan& plan) const;
  DatasetState present_state(const DatasetPlan& plan) const;

  Session& session_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  const RunOptions& options_;
  std::vector<const DatasetPlan*> others_;  // Of its source.
  const DatasetPlan& leader_;
};

std::string keys_folder(Session& session, const DatasetPlan& plan);
// Whether the dataset has nothing left to load or backfill.
bool is_read_whole(const DatasetState& state);
// Whether it can take its turn in the read of its group, as far as that depends on the dataset itself.
bool keeps_position_in_turn(const DatasetPlan& plan, const DatasetState& state);
bool is_more_cautious(Deletes one, Deletes other);

}  // namespace weir::core
