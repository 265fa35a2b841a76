// Looks out, during one read of the log, for what changes a table's rows without a record there.
#pragma once

#include "plugins/postgres/slot.hpp"
#include "plugins/postgres/visibility.hpp"

namespace weir::postgres {

// Why the table needs a backfill once it has read the log to its end, or "".
std::string unlogged_change(Slot& slot, const Position& position, const TableFacts& table,
                            const Membership& membership, const Selection& wanted);

// The rows of partitions that are new since the last read. The log lacks those that a table had before it was
// attached, and the catalog does not say for certain whether a partition was attached or made in its place.
// So each row must be found in the log.
class AttachedRows {
 public:
  // It must be made before the read's end is fixed. `key` has the columns of the key, in their order.
  AttachedRows(Connection& connection, const TableFacts& table, const std::vector<uint32_t>& partitions,
               const std::vector<std::string>& key, int64_t most_bytes);

  // The log has brought a whole row, or has taken it away again.
  void note(const std::vector<std::string_view>& key, bool is_brought);
  bool are_all_noted() const { return !too_many_ && std::ranges::count(noted_, false) == 0; }

 private:
  std::vector<uint64_t> hashes_;  // In order.
  std::vector<bool> noted_;
  bool too_many_ = false;
};

class TableWatch {
 public:
  // `table` is as the catalog showed it after the read's end was fixed. What is harmless goes into the
  // position.
  TableWatch(Slot& slot, Position& position, TableFacts table, const Membership& membership,
             const Selection& wanted);

  const TableFacts& table() const { return table_; }
  // Whether no migration has changed how its rows read.
  bool is_as_defined() const { return is_as_defined_; }
  // True if it had to read or count rows. The read's end must then be fixed anew, so that the read has all
  // the changes that those rows show.
  bool look_at_rows(Connection& connection, const std::vector<std::string>& key, int64_t most_bytes);

  // The log has a change of that partition.
  void note_partition(uint32_t oid);
  bool wants_keys() const { return attached_rows_ && is_attached_in_log_; }
  void note_row(const std::vector<std::string_view>& key, bool is_brought) {
    attached_rows_->note(key, is_brought);
  }
  void count(char operation, uint32_t transaction);
  void note_truncate() { rows_.reset(); }

  // At the read's end: why a backfill is due, or "".
  std::string finish();
  // Whether what that found has left every key in its place.
  bool keeps_keys() const;
  // In place of asking for one: a backfill begins here, and so makes up for what was found.
  void accept_table();
  std::optional<int64_t> rows() const { return rows_; }

 private:
  Position& position_;
  TableFacts table_;
  Membership membership_;
  bool is_counted_;
  bool is_as_defined_;
  std::string change_;
  std::vector<uint32_t> attached_;
  std::optional<AttachedRows> attached_rows_;
  bool is_attached_in_log_ = false;
  // The rows that one statement counted, and what the log's transactions add that it did not see.
  std::optional<int64_t> rows_;
  std::optional<Visibility> counted_;
};

}  // namespace weir::postgres
