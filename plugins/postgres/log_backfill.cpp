// The part of a read in which tables are backfilled. Like the part that follows, it goes by the catalog as the read
// found it, and stops at the first sign that a table has changed.
#include "plugins/lib/postgres_sql/snapshot.hpp"
#include "plugins/postgres/log_read.hpp"
#include "plugins/postgres/table_ranges.hpp"

namespace weir::postgres {

class LogRead::Snapshots final : public capture::BackfilledLog {
 public:
  Snapshots(LogRead& read, CatalogWatch& watch, const Output& out) : read_(read), watch_(watch), out_(out) {}

  int64_t open_snapshot() override {
    while (!is_open_) {
      catch_up();
      read_.slot_.with_temporary_snapshot(replication_, std::bind_front(&Snapshots::enter, this),
                                          [this] { go_on_while_waiting(); });
    }
    return std::max(clock_, read_.last_transaction_.time + 1);
  }

  void close_snapshot() override {
    if (std::exchange(is_open_, false)) read_.connection_.execute("COMMIT");
  }

  void catch_up() override {
    const int64_t as_of = now_micros();
    read_.fix_end();
    clock_ = read_.lineage_.clock;
    read_to_end();
    read_.as_of_ = std::max(read_.as_of_, as_of);
    read_.checkpoint_all(out_);
  }

  void commit() override { read_.checkpoint_all(out_, WEIR_CHECKPOINT_NOW); }

 private:
  // Appended rows open a transaction in the target at once. On the same server, the snapshot waits for that too.
  void go_on_while_waiting() {
    catch_up();
    if (std::ranges::any_of(read_.tables_,
                            [](const TableChanges& one) { return one.wanted().is(WEIR_SELECTION_APPENDS); }))
      commit();
  }

  void read_to_end() {
    for (const uint32_t oid : watch_.changed()) {
      for (TableChanges* table : read_.readers_of(oid)) {
        if (table->can_be_backfilled()) throw capture::TableAltered();
        table->pause();
      }
    }
    read_.read_to_end(out_);
    if (read_.has_given_up_) throw capture::TableAltered();
  }

  void enter(const std::string& snapshot, Lsn place) {
    // The log was read on while the snapshot was awaited, and may just have passed it.
    if (read_.last_transaction_.commit >= place) return;
    read_.end_ = place;
    read_to_end();
    commit();
    read_.connection_.execute(postgres_sql::import_snapshot(snapshot));
    is_open_ = true;
  }

  LogRead& read_;
  CatalogWatch& watch_;
  const Output& out_;
  SnapshotConnection replication_{read_.address_, read_.connection_.context()};
  int64_t clock_ = 0;  // The server's, before the snapshot.
  bool is_open_ = false;
};

void LogRead::backfill(CatalogWatch& watch, const Output& out) {
  std::list<TableRanges> ranges;
  std::vector<capture::BackfilledTable*> wanted;
  for (TableChanges& table : tables_) {
    if (table.can_be_backfilled()) wanted.push_back(&ranges.emplace_back(connection_, table));
  }
  if (wanted.empty()) return;
  // Those that have given up before take no more changes, and need not stop the others.
  has_given_up_ = false;
  checkpoint_all(out);
  Snapshots snapshots(*this, watch, out);
  capture::backfill(snapshots, wanted);
}

}  // namespace weir::postgres
