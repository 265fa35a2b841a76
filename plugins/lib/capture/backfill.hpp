// Reads tables' rows again, range by range, among their changes. See WEIR_SELECTION_BACKFILL.
//
// Each range is read in a short snapshot, once the log has been read up to exactly that snapshot. So every row takes
// its place between two of its own changes. The rows that only the target has are found last, by a read of the keys.
#pragma once

#include <weir/dataset.hpp>
#include <weir/event.hpp>
#include <weir/json.hpp>

namespace weir::capture {

// The values of a row's key, as the source spells them.
using Key = std::vector<std::string>;

// An empty end is open.
struct KeyRange {
  Key after;
  Key last;
  std::vector<Key> also;
};

// Part of a table's checkpoint.
struct BackfillProgress {
  // A row that moves into a range that is done takes along the values that its change leaves out.
  void note_move_in_part(Key key);

  Key after;  // The rows up to here are done.
  int64_t rows = 0;
  bool has_read_all = false;
  std::vector<Key> moved;
  std::vector<std::string> order;  // See BackfilledTable.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackfillProgress, after, rows, has_read_all, moved, order)

// Thrown where a table is no longer as the read found it.
struct TableAltered : std::exception {};

class BackfilledTable {
 public:
  virtual ~BackfilledTable() = default;

  // Empty once the backfill is complete.
  virtual std::optional<BackfillProgress>& progress() = 0;
  virtual const Selection& wanted() const = 0;
  virtual const Output& out() const = 0;
  virtual Schema columns() const = 0;
  // Names the columns of the unique index that gives the ranges, and how they sort.
  // Without one, the table is a single range.
  virtual std::vector<std::string> order() const = 0;
  // Whether keys may have gone without a word in the log, as when a migration rewrites the table.
  virtual bool may_have_missed_deletes() const = 0;

  // Runs `read` while the table is as the open snapshot needs it.
  virtual void hold(const std::function<void()>& read) = 0;
  // The key that is so many rows above the other. Empty if there are fewer.
  virtual Key key_above(const Key& after, int64_t rows) = 0;
  // Emits rows and rejects, with those of its columns and without a schema.
  virtual void read(const Schema& columns, const KeyRange& range, const Output& out) = 0;
  // Before its changes go on.
  virtual void announce_changes() = 0;
};

class BackfilledLog {
 public:
  virtual ~BackfilledLog() = default;

  // Takes a snapshot, reads the log up to it, and commits. Gives a time between the changes before and after it.
  virtual int64_t open_snapshot() = 0;
  // If one is open.
  virtual void close_snapshot() = 0;
  // Reads the log up to the present.
  virtual void catch_up() = 0;
  // With the tables' progress.
  virtual void commit() = 0;
};

// It may leave some incomplete, if a table is altered meanwhile.
void backfill(BackfilledLog& log, const std::vector<BackfilledTable*>& tables);

}  // namespace weir::capture
