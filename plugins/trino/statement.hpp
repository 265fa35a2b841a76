// One statement of a change set, which takes effect once however many runs try it.
//
// A statement cannot leave a mark of ours in its table, but the snapshot that it makes has its query id. So
// each attempt stores that id beside the staged rows before it starts, and the next attempt looks for those
// ids among the snapshots. Attempts that overlap conflict in the catalog. Removing the stage ends the change.
#pragma once

#include <weir/table.hpp>

#include "plugins/trino/staging_area.hpp"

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
Json change_of(const Table& table, const Statement& statement, const std::string& stage);
// A change that only removes a stage.
Json removal_of(const std::string& stage);

Counts apply_change(StagingArea& staging, const Json& change);
// Outside a change set, so after a failure it may or may not have taken effect.
Counts run_unrecorded(Cluster& cluster, const Statement& statement);

}  // namespace weir::trino
