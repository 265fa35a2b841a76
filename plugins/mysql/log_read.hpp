// One read of the log, up to where it ended when the read began, and from there on if it is to be followed. It goes
// by the catalog as it found that, so a table that is migrated later is left to the next read.
#pragma once

#include "plugins/lib/capture/group_positions.hpp"
#include "plugins/mysql/cascades.hpp"
#include "plugins/mysql/table_changes.hpp"

namespace weir::mysql {

// The feeds as `describe` last found them.
using Described = std::map<TableName, std::vector<Attribute>>;

class LogRead final : LogReader {
 public:
  LogRead(Server& server, const Output& out)
      : LogReader(server.binlog, server.charsets), server_(server), out_(out) {}

  void run(const Read& read, const Described& described);
  void stop_following() { stops_ = true; }

 private:
  using Clock = std::chrono::steady_clock;
  class Backfills;
  class Follower;
  struct Readers {
    std::vector<TableChanges*> own;
    std::vector<std::pair<TableChanges*, CascadeCauses>> children;
  };

  // False after WEIR_EVENT_CHANGED.
  bool admit(TableChanges& table, const Described& described, const LogExtent& extent, Cascades& cascades);
  void count_rows();
  void start_stream();
  void read_to(const LogEnd& end);

  bool wants(const TableName& table) const override { return readers_.contains(binlog_.folded(table)); }
  bool needs_current() override;
  void take_rows(const std::shared_ptr<const TableMap>& table, const LogEvent& rows) override;
  void take_alterations(std::span<Alteration> alterations) override;
  void note_gap(const std::string& reason) override;
  void take_alteration(const Alteration& alteration, TableChanges& table);
  bool is_ancestor(const Alteration& alteration, const TableChanges& table) const;
  void leave_to_next_read(TableChanges& table);

  void touch(TableChanges& table);
  // Of the tables that are touched, and then of the group.
  void checkpoint(uint32_t flags = 0);
  void checkpoint_all(uint32_t flags = 0);

  // In log_backfill.cpp and log_follow.cpp.
  void backfill();
  void follow();

  Server& server_;
  const Output& out_;
  std::deque<TableChanges> tables_;
  std::map<TableName, Readers> readers_;
  std::multimap<const TableChanges*, TableName> ancestors_;
  std::multimap<Gtid, TableChanges*> witnessed_;
  capture::GroupPositions turns_;

  GtidSet in_catalog_;        // The catalog, as this read found it, shows these migrations at least.
  GtidSet in_all_;            // Every table had these when it began.
  int64_t clock_offset_ = 0;  // Of the server's clock from this machine's.
  Commit commit_;
  int64_t as_of_ = 0;
  // Since the last checkpoint.
  std::vector<TableChanges*> touched_;
  size_t held_bytes_ = 0;
  Clock::time_point last_checkpoint_ = Clock::now();

  bool is_following_ = false;
  bool has_changed_ = false;  // See WEIR_EVENT_CHANGED.
  bool stops_ = false;
};

}  // namespace weir::mysql
