// Turns one table's messages into its feed.
#pragma once

#include "plugins/postgres/capture.hpp"

namespace weir::postgres {

// Where a change stands in the log.
struct Moment {
  Lsn commit = 0;
  uint64_t number = 0;  // Within its transaction.
  int64_t time = 0;
};

class TableChanges {
 public:
  // `present` is the table as it was before the read began, if it is still the one of the checkpoint.
  TableChanges(const Selection& wanted, const TableFacts& present, Context context, Output out);

  Position& position() { return position_; }
  const std::vector<Attribute>& present() const { return present_; }

  // These skip what the checkpoint covers. `fields` are the relation's.
  void set_relation(const message::Relation& relation, std::vector<Field> fields);
  void add(const message::Change& change, const Moment& moment);
  void truncate(const Moment& moment);

  void flush();
  // For when the table is known to have had its present columns at the place reached.
  void announce_present_columns();
  // The table has changed in a way that the log does not tell.
  void mark_stale() { stale_ = true; }
  void checkpoint(Lsn reached);

 private:
  // What is left of a change, given the rows that a resumed load read after it.
  std::optional<message::Change> less_what_was_loaded(message::Change change, Lsn commit) const;
  void write(const message::Change& change, const Moment& moment);
  void take_relation();
  void announce();
  bool key_changed(const message::Change& change) const;
  void append(size_t column, Form form, const message::Cell& cell);

  const Selection& wanted_;
  Position position_;
  std::vector<Attribute> present_;
  std::set<std::string> generated_;  // Another's publication may send these, which the feed leaves out.
  Context context_;
  Output out_;
  bool stale_ = false;

  // A relation counts from its first change that is not skipped.
  std::optional<std::pair<message::Relation, std::vector<Field>>> next_relation_;
  size_t width_ = 0;
  std::vector<Field> fields_;   // Those wanted.
  std::vector<size_t> places_;  // Of each in a tuple.
  std::vector<size_t> key_;     // Indexes into `fields_`, as are the marked ones.
  bool identifies_key_ = true;
  // These columns slow a merge down, so the feed has them only from when they are first needed.
  bool has_old_key_ = false;
  std::set<size_t> marked_;
  std::vector<message::Cell> cells_;
  std::optional<RowWriter> writer_;
};

}  // namespace weir::postgres
