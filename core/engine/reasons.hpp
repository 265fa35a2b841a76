// Why a dataset has to be read again though nobody asked. Each reason can follow "since", and "" is none.
#pragma once

#include "core/engine/start.hpp"

namespace weir::core {

inline constexpr const char* unfinished_backfill = "its backfill was not complete";

class Reasons {
 public:
  // They must outlive it.
  Reasons(Session& session, TargetHandle& target, const DatasetPlan& plan, const Peers& peers,
          const RunOptions& options, DatasetState& state)
      : session_(session), target_(target), plan_(plan), peers_(peers), options_(options), state_(state) {}

  // It also notes in the state what it finds out about the table.
  std::string to_reload(bool& table_is_missing);
  // What may have changed rows that are not read again.
  std::string to_backfill() const;
  // Whether a backfill can compare with the table. If not, it only writes every row again, and removes none.
  bool can_compare() const;

 private:
  // For the reload of its shared table to begin now.
  std::string to_lead() const;
  bool was_emptied();
  bool must_backfill_by_reload() const;

  Session& session_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  const Peers& peers_;
  const RunOptions& options_;
  DatasetState& state_;
};

}  // namespace weir::core
