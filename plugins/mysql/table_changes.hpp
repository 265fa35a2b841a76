// What one table takes from a read of the log, and what it needs besides.
#pragma once

#include "plugins/mysql/key_order.hpp"
#include "plugins/mysql/table_layout.hpp"

namespace weir::mysql {

// A transaction, with a place and a time that are later than those of the ones before it.
struct Commit {
  Gtid gtid;
  capture::Place place = 0;
  int64_t time = 0;
  bool is_in_catalog = false;  // As the read has found that.
};

class TableChanges {
 public:
  TableChanges(Server& server, const Selection& wanted, Output out);

  // With the table as it is now. Without this, it takes no changes.
  void start(TableFacts table);
  const TableName& name() const { return name_; }
  Position& position() { return position_; }
  const Selection& wanted() const { return wanted_; }
  const Output& out() const { return out_; }
  const TableLayout& layout() const { return layout_.value(); }
  ZeroDates& zero_dates() { return zero_dates_; }

  bool is_reading() const { return layout_ && !position_.has_given_up() && !stage_.is_paused; }
  bool takes(const Gtid& gtid) const { return is_reading() && !position_.gtids.contains(gtid); }
  bool is_stale() const { return position_.is_stale() || stage_.is_paused; }
  // It has those transactions, and leaves the others to another read.
  void pause(const GtidSet& reached, const std::optional<Witness>& witness);
  // The dataset stops, until the operator reloads it.
  void fail(const std::string& message);

  // These are for transactions that it takes.
  void add(const std::shared_ptr<const TableMap>& map, const LogEvent& event, const Commit& commit);
  void alter(const Alteration& alteration, const Commit& commit);
  // See Position::unlogged.
  void note_unlogged(const std::string& reason);

  // So many rows were there with those transactions.
  void set_count(int64_t rows, GtidSet gtids) { count_.emplace(rows, std::move(gtids)); }
  // Once the log has been read up to the catalog.
  void settle();
  bool can_be_backfilled() const { return position_.can_be_backfilled(stage_); }
  // A backfill is about to read rows as they are at this place in the log, and at this time.
  void note_snapshot(int64_t time);
  // Before the checkpoint at the read's end.
  void finish();
  // True if it now asks for a backfill, to mend what is unlogged.
  bool ask_to_mend();

  void flush() { feed_.flush(); }
  void announce() { feed_.announce(); }
  void checkpoint(const GtidSet& reached, const std::optional<Witness>& witness);

  bool is_touched = false;  // Since its last checkpoint.

 private:
  void ask_for_backfill(const Definition::Outcome& outcome);
  bool set_layout(const std::shared_ptr<const TableMap>& map);
  void advance(const GtidSet& reached, const std::optional<Witness>& witness);
  void move_to(const Commit& commit);
  std::optional<char> unloaded_part(const RowImages& rows, const Gtid& gtid) const;

  Server& server_;
  const Selection& wanted_;
  Output out_;
  TableName name_;
  Position position_;
  capture::TableState::Stage stage_;
  std::optional<TableLayout> layout_;
  std::shared_ptr<const TableMap> map_;  // That the feed is set up for.
  std::optional<KeyOrder> load_order_;
  std::optional<std::pair<int64_t, GtidSet>> count_;
  int64_t mending_since_ = 0;  // When this read began to read all rows again.
  bool is_newer_than_catalog_ = false;
  capture::Place last_commit_ = 0;
  capture::Moment moment_;
  ZeroDates zero_dates_;
  RowFeed feed_;
};

}  // namespace weir::mysql
