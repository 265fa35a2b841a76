// The reload of a shared table that keeps its rows meanwhile. The datasets of one source take turns. Each writes
// what differs and leaves its keys in a file, and the last removes what none of them gave.
//
// The files are good only for the pass that wrote them. So each turn stores its pass, the last takes those marks
// off, and a mark from another pass means that the reload must begin again.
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
  // For the others: whether the leader has had its turn in this pass.
  bool has_begun() const;
  // Whether one of the others has a mark from an earlier pass.
  bool was_broken_off() const;
  // Whether none of the others still has to read from the beginning, or is known to fail.
  bool can_end() const;

  void take_turn(Start& start) const;

 private:
  DatasetState present_state(const DatasetPlan& plan) const;
  std::string keys_file(const DatasetPlan& plan) const;

  Session& session_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  const RunOptions& options_;
  std::vector<const DatasetPlan*> others_;  // Of its source.
  const DatasetPlan& leader_;
  bool is_last_ = false;
};

// After the last turn's commit.
void remove_keys(const Turn& turn);

}  // namespace weir::core
