// Turns one table's messages into its feed.
#pragma once

#include "plugins/lib/capture/change_feed.hpp"
#include "plugins/postgres/generated_values.hpp"
#include "plugins/postgres/table_watch.hpp"

namespace weir::postgres {

using capture::Moment;

class TableChanges {
 public:
  TableChanges(Connection& connection, const Selection& wanted, Output out);

  Position& position() { return position_; }
  const Selection& wanted() const { return wanted_; }
  const Output& out() const { return out_; }
  const TableFacts& table() const { return watch_->table(); }
  bool is_wanted(const Column& column) const;

  // One of these two comes first. See TableWatch for the arguments.
  void start(Slot& slot, TableFacts table, const Membership& membership);
  bool has_given_up() const { return position_.has_given_up(); }
  // Whether it needs another read, or a load, to be right.
  bool is_stale() const { return position_.is_stale() || stage_.is_paused; }
  // Just after a checkpoint: it leaves its further changes to another read.
  void pause() { stage_.is_paused = true; }
  void give_up(std::string reason) { position_.give_up(std::move(reason)); }
  // See TableWatch.
  bool look_at_rows(int64_t most_bytes);
  bool is_partitioned() const { return watch_ && watch_->table().kind == 'p'; }

  // These skip what the checkpoint covers. `fields` are the relation's.
  void set_relation(const message::Relation& relation, std::vector<Field> fields);
  void set_partition(uint32_t oid) { next_partitions_.push_back(oid); }
  void add(const message::Change& change, const Moment& moment);
  void truncate(const Moment& moment);

  void flush() { feed_.flush(); }
  void announce() { feed_.announce(); }
  // Once the log has been read to its end. `now` is the table as it is then.
  void settle(const std::optional<TableFacts>& now);
  bool can_be_backfilled() const { return position_.can_be_backfilled(stage_); }
  // Before the read's last checkpoint.
  void finish();
  void checkpoint(Lsn reached, const Lineage& lineage);
  // See WEIR_EVENT_CHANGED.
  void report_change() const { out_.changed(); }

  bool is_touched = false;  // It has had a message since its last checkpoint.

 private:
  const std::vector<Attribute>& present() const { return watch_->table().attributes; }
  bool appends() const { return wanted_.is(WEIR_SELECTION_APPENDS); }
  void prepare_hand_over();
  // False if the change is to be skipped.
  bool reach(const Moment& moment);
  // False if a load has read its row after it. Else it leaves what the load lacks.
  bool take_unloaded(message::Change& change, Lsn commit) const;
  bool has_former_label(const message::Change& change) const;
  void note_keys(const message::Change& change);
  void write(const message::Change& change, const Moment& moment);
  std::vector<const Attribute*> attributes_of(const message::Relation& relation) const;
  std::string misfit(const std::vector<Field>& fields, const std::vector<const Attribute*>& attributes);
  void take_relation();
  void add_later_columns(const std::map<int, GeneratedValues::Logged>& logged);
  void add_generated(const std::map<int, GeneratedValues::Logged>& logged,
                     std::map<std::string, int>& numbers);
  void complete(RowWriter& writer);

  Connection& connection_;
  const Selection& wanted_;
  Output out_;
  Position position_;
  std::map<std::string, int> first_columns_ = position_.columns;
  std::optional<TableWatch> watch_;
  capture::TableState::Stage stage_;
  std::map<std::string, Type> types_;  // That the feed has had, by the columns' present names.

  // These count from the next change that is not skipped.
  std::optional<std::pair<message::Relation, std::vector<Field>>> next_relation_;
  std::vector<uint32_t> next_partitions_;
  decltype(next_relation_) logged_relation_;  // The server sends it only once.

  size_t width_ = 0;
  std::vector<Field> fields_;   // Those wanted, the generated ones last.
  std::vector<size_t> places_;  // In a tuple, or past its end. Not of generated ones.
  std::vector<std::pair<size_t, const Attribute*>> enums_;  // With their places.
  std::unique_ptr<GeneratedValues> generated_;
  bool identifies_key_ = true;
  capture::IsAbove is_above_;
  std::vector<message::Cell> before_;
  std::vector<message::Cell> after_;
  capture::ChangeFeed feed_;
};

}  // namespace weir::postgres
