// The part of a read in which tables are backfilled.
#include <list>

#include "plugins/mysql/log_read.hpp"
#include "plugins/mysql/snapshots.hpp"
#include "plugins/mysql/table_ranges.hpp"

namespace weir::mysql {

class LogRead::Backfills final : public capture::BackfilledLog {
 public:
  Backfills(LogRead& read, std::vector<TableChanges*> tables) : read_(read), tables_(std::move(tables)) {}

  int64_t open_snapshot() override {
    catch_up();
    Snapshots::Tables names;
    for (TableChanges* table : tables_) {
      if (table->position().backfill) names.push_back(table->layout().table().name);
    }
    // Those whose tables were truncated need nothing more.
    if (names.empty()) throw capture::TableAltered();
    Snapshots::Readers readers{&read_.server_.connection};
    const LogEnd end = snapshots_.open(readers, names, [this] { catch_up(); });
    int64_t time = read_.binlog_.clock();
    is_open_ = true;
    read_to(end);
    for (TableChanges* table : tables_) time = std::max(time, table->position().time + 1);
    for (TableChanges* table : tables_) table->note_snapshot(time);
    commit();
    return time;
  }

  void close_snapshot() override {
    if (std::exchange(is_open_, false)) read_.server_.connection.rows("COMMIT");
  }

  void catch_up() override {
    const int64_t as_of = now_micros();
    read_to(read_.binlog_.end());
    read_.as_of_ = std::max(read_.as_of_, as_of);
    read_.checkpoint_all();
  }

  void commit() override { read_.checkpoint_all(WEIR_CHECKPOINT_NOW); }

 private:
  void read_to(const LogEnd& end) {
    read_.read_to(end);
    if (std::ranges::any_of(tables_, &TableChanges::is_stale)) throw capture::TableAltered();
  }

  LogRead& read_;
  std::vector<TableChanges*> tables_;
  Snapshots snapshots_{read_.server_.connection, &read_.binlog_};
  bool is_open_ = false;
};

void LogRead::backfill() {
  std::list<TableRanges> ranges;
  std::vector<capture::BackfilledTable*> wanted;
  std::vector<TableChanges*> changes;
  for (TableChanges& table : tables_) {
    if (!table.can_be_backfilled()) continue;
    wanted.push_back(&ranges.emplace_back(server_, table));
    changes.push_back(&table);
  }
  if (wanted.empty()) return;
  checkpoint_all();
  Backfills log(*this, std::move(changes));
  capture::backfill(log, wanted);
}

}  // namespace weir::mysql
