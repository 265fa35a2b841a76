// Runs the groups of a pipeline, so that one member's failure stops no other, where the source allows that.
#pragma once

#include "core/engine/group_read.hpp"

namespace weir::core {

class Groups {
 public:
  using Fail = std::function<void(DatasetResult& result, const Error& error)>;

  Groups(Session& session, const std::vector<SelectedDataset>& selected, const RunOptions& options, Fail fail)
      : session_(session), selected_(selected), options_(options), fail_(std::move(fail)) {}

  // `datasets` are in the order in which they commit. Those that belong to no group are passed over.
  void run(const std::vector<Member>& datasets);

 private:
  void run_indivisible(const std::vector<Member>& members, const std::vector<Member>& datasets);
  void run_divisible(const std::vector<Member>& members);
  // Nothing if it succeeds.
  std::optional<MemberFailure> attempt(const std::vector<Member>& members, bool& source_failed);

  Session& session_;
  const std::vector<SelectedDataset>& selected_;
  const RunOptions& options_;
  Fail fail_;
};

}  // namespace weir::core
