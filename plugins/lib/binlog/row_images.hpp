// The event that has a statement's rows, cut into the bytes of each value.
#pragma once

#include "plugins/lib/binlog/events.hpp"
#include "plugins/lib/binlog/table_map.hpp"
#include "plugins/lib/capture/change.hpp"

namespace weir::mysql {

using capture::Cell;

// 'I', 'U' or 'D', or 0 for an event that has no rows.
char operation_of(EventType type);

class RowImages {
 public:
  // Both must outlive it.
  RowImages(const LogEvent& event, const TableMap& table);

  char operation() const { return operation_; }
  // The session had foreign_key_checks turned off, so nothing cascaded.
  bool skips_foreign_keys() const { return skips_foreign_keys_; }
  // Whether its rows have a value for that column, before and after the change.
  bool has_column(size_t column) const {
    return has_bit(present_[0], column) && has_bit(present_[1], column);
  }

  // Moves on to the next row. A column that the log leaves out is unchanged.
  bool next();
  // Empty for an insert.
  std::span<const Cell> before() const { return before_; }
  // Empty for a delete.
  std::span<const Cell> after() const { return after_; }
  // Whether that column of `after` has only the differences from its JSON in `before`.
  bool is_json_difference(size_t column) const { return !differences_.empty() && differences_[column]; }

 private:
  void take_image(size_t side, std::vector<Cell>& cells);
  void take_differences();

  const TableMap& table_;
  char operation_;
  bool may_have_differences_;
  bool skips_foreign_keys_ = false;
  std::array<std::string_view, 2> present_;
  std::array<size_t, 2> present_counts_{};
  std::string plain_;
  Wire rows_{""};
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::vector<bool> differences_;
};

}  // namespace weir::mysql
