// One read of the log, up to where it ended when the read began, and from there on if it is to be followed. It
// lives on until the target has committed.
#pragma once

#include <deque>
#include <list>

#include "plugins/lib/capture/group_positions.hpp"
#include "plugins/postgres/catalog_watch.hpp"
#include "plugins/postgres/log_stream.hpp"
#include "plugins/postgres/table_changes.hpp"

namespace weir::postgres {

// What a source remembers from one read to the next.
struct ReadMemory {
  std::map<uint32_t, std::string> described;  // The shapes of the feeds, as `describe` last found them.
  bool has_followed = false;                  // And its connection has been open ever since.
};

class LogRead {
 public:
  LogRead(Connection& connection, Catalog& catalog, Slot& slot, const Address& address)
      : connection_(connection), catalog_(catalog), slot_(slot), address_(address) {}

  void run(const Read& read, const Output& out, ReadMemory& memory);
  void stop_following() { stops_ = true; }
  void committed(uint32_t dataset, const std::string& checkpoint);
  // Whether the slot is where it should be, so that nothing is left to do.
  bool is_settled() const;

 private:
  using Clock = std::chrono::steady_clock;
  class Snapshots;
  class Follower;

  // False after WEIR_EVENT_CHANGED.
  bool admit(const Selection& wanted, uint32_t dataset, const Output& out, const ReadMemory& memory);
  bool may_be_restored(const Position& position) const;
  void check_lineages(bool has_followed);
  void fix_end();
  void read_to_end(const Output& out);
  void take(const message::Any& message);
  void take_relation(const message::Relation& relation);
  std::span<TableChanges* const> readers_of(uint32_t table) const;
  void touch(TableChanges& table);
  // Of the tables that are touched, and then of the group.
  void checkpoint(const Output& out, uint32_t flags = 0);
  void checkpoint_all(const Output& out, uint32_t flags = 0);
  void free_log();

  // In log_backfill.cpp.
  void backfill(CatalogWatch& watch, const Output& out);
  // In log_follow.cpp.
  void follow(CatalogWatch& watch, const Output& out);

  Connection& connection_;
  Catalog& catalog_;
  Slot& slot_;
  const Address& address_;
  std::optional<LogStream> stream_;

  std::deque<TableChanges> tables_;
  // A renamed table may be read under both its names.
  std::map<uint32_t, std::vector<TableChanges*>> by_oid_;
  std::set<uint32_t> published_;
  capture::GroupPositions positions_;
  Lsn freed_ = 0;
  bool is_beside_ = false;  // See WEIR_SELECTION_BESIDE.
  bool is_held_ = false;    // See WEIR_SELECTION_LOADING.

  Lsn end_ = 0;
  Lineage lineage_;
  Lsn reached_ = 0;
  std::optional<Moment> transaction_;
  Moment last_transaction_;
  std::optional<message::Begin> beyond_end_;  // It has come, and is not yet taken.
  uint32_t last_relation_ = 0;                // If no change has come since.
  int64_t as_of_ = 0;
  // Since the last checkpoint.
  std::vector<TableChanges*> touched_;
  size_t held_bytes_ = 0;
  Clock::time_point last_checkpoint_ = Clock::now();

  bool has_given_up_ = false;  // Any table, at one of its changes.
  bool stops_ = false;
  bool over_ = false;
};

}  // namespace weir::postgres
