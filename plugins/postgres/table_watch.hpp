// Looks out, during one read of the log, for what changes a table's rows without a record there.
#pragma once

#include "plugins/postgres/attached_rows.hpp"
#include "plugins/postgres/running_count.hpp"
#include "plugins/postgres/slot.hpp"

namespace weir::postgres {

// Why the table needs a backfill once it has read the log to its end, or "".
std::string unlogged_change(Slot& slot, const Position& position, const TableFacts& table,
                            const Membership& membership, const Selection& wanted);

class TableWatch {
 public:
  // `table` is as the catalog showed it after the read's end was fixed. What is harmless goes into the
  // position.
  TableWatch(Slot& slot, Position& position, TableFacts table, const Membership& membership,
             const Selection& wanted);

  const TableFacts& table() const { return table_; }
  // Whether no migration has changed how its rows read.
  bool is_as_defined() const { return is_as_defined_; }
  // Reads the rows that it needs to, in which case it is true and the read's end must be fixed anew.
  bool look_at_rows(Connection& connection, const std::vector<std::string>& key, int64_t most_bytes);

  // The log has a change of that partition.
  void note_partition(uint32_t oid);
  bool wants_keys() const { return attached_rows_ && is_attached_in_log_; }
  void note_row(const std::vector<std::string_view>& key, bool is_brought) {
    attached_rows_->note(key, is_brought);
  }
  void count(char operation, uint32_t transaction);
  void note_truncate() { count_.reset(); }

  // At the read's end: why a backfill is due, or "".
  std::string finish();
  std::optional<int64_t> rows() const { return count_ ? std::optional(count_->rows()) : std::nullopt; }

 private:
  Position& position_;
  TableFacts table_;
  bool is_counted_;
  bool is_as_defined_;
  std::string change_;
  std::vector<uint32_t> attached_;
  std::optional<AttachedRows> attached_rows_;
  bool is_attached_in_log_ = false;
  std::optional<RunningCount> count_;
};

}  // namespace weir::postgres
