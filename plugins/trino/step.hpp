// One statement of a change set, which takes effect once however many runs try it.
//
// A statement cannot leave a mark of ours in its table, but its snapshot has its query id. So each attempt
// stores that id beside the staged rows before it starts, and the next looks for the ids among the snapshots.
// Attempts that overlap in time conflict in the catalog. The step is over once its stage is not registered.
#pragma once

#include <weir/table.hpp>

#include "plugins/trino/staging.hpp"

namespace weir::trino {

struct Statement {
  // A condition goes between its pieces, if it has several: it changes nothing unless that holds.
  std::vector<std::string> pieces;
  // Counts what it would insert, update and delete. Without one, it inserts `rows`.
  std::string counting;
  int64_t rows = 0;

  std::string text(const std::string& condition = "true") const { return join(pieces, condition); }
};

// As a change set keeps it. Without a stage, the statement must be safe to repeat.
Json step_of(const Table& table, const Statement& statement, const std::string& stage);
// One that only clears a stage away.
Json discarding_step(const std::string& stage);

Counts take_step(Staging& staging, const Json& step);
// With no record, so that after a failure it may or may not have happened.
Counts run_once(Cluster& cluster, const Statement& statement);

}  // namespace weir::trino
