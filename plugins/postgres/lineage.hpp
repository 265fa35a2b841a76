// Which log a position belongs to. A server that is restored from a backup writes new changes at places that
// the target has passed already, so the place alone proves nothing.
#pragma once

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/pgoutput.hpp"

namespace weir::postgres {

// Its connections are to a primary.
struct Lineage {
  // Of the present moment, and without a witness.
  static Lineage of(Connection& connection);

  // A restore from a backup takes a restart, or another server.
  bool is_same_run(const Lineage& other) const {
    return started == other.started && timeline == other.timeline;
  }
  // Throws if the server is another, or its log has not got as far as the position.
  void check(Connection& connection, Lsn position) const;

  std::string system;
  std::string timeline;
  std::string started;
  int64_t clock = 0;  // No transaction before the position committed later than this.
  Lsn witness = 0;    // Nor did the first one from here on, and there was one.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lineage, system, timeline, started, clock, witness)

// Commits a message, which makes the server flush its log, and returns the message's place.
Lsn mark_log(Connection& connection);

// Tells, from the transactions that the slot still holds, whether they are those that led to a position.
class Replay {
 public:
  Replay(Lineage lineage, Lsn position, Lsn slot_start);

  // Up to where the log must be read.
  bool needs_more(Lsn reached) const { return reached < position_ || awaits_witness_; }
  // These throw if the log has gone another way.
  void take(const message::Begin& begin);
  void finish() const;

 private:
  Lineage lineage_;
  Lsn position_;
  bool awaits_witness_;
};

}  // namespace weir::postgres
