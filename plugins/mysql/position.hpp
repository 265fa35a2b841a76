// A table's checkpoint.
#pragma once

#include "plugins/lib/capture/later_loads.hpp"
#include "plugins/lib/capture/table_state.hpp"
#include "plugins/mysql/definition.hpp"

namespace weir::mysql {

// A server that is restored from a backup gives new transactions the ids of those that it has lost. So the last one
// is read again, and must not have committed later than it did before.
struct Witness {
  Gtid gtid;
  int64_t time = 0;
};

struct Position : capture::TableState {
  Position() = default;
  Position(const std::string& checkpoint, Flavour flavour);

  std::string to_checkpoint() const;

  GtidSet gtids;  // The target has these transactions.
  std::optional<Witness> witness;
  int64_t time = 0;  // The next change takes effect later.
  capture::LaterLoads<GtidSet> later_loads;
  Definition definition;  // Empty if the operator has set the position.
  Creation creation;      // Empty once a statement in the log may have changed it.
  std::string failure;    // What only the operator can mend, as a whole message.

  // Why rows may have changed without a word in the log. That can happen many times a second, so each backfill
  // mends only what came before it, and a follower begins none before that time.
  std::string unlogged;
  int64_t next_mending = 0;
};

}  // namespace weir::mysql
