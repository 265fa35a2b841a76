// Removes rows from a table of any size. DuckDB keeps a mark for each row near a deleted one, and cannot
// spill those; so where they would not fit, the table is made anew from the rows that stay.
#pragma once

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

class Remover {
 public:
  Remover(File& file, duck::TableName table, size_t memory_bytes);

  // Whether so many rows can be deleted where they are, however they are scattered.
  bool has_room_for(int64_t rows);
  // The most that the marks take after `remove`.
  size_t most_mark_bytes();
  // Not if that would lose something that a user gave the table.
  bool can_remake();
  // Makes the table anew, from the rows that the `clauses` leave.
  void remake(const std::string& clauses);

  void remove_all();
  // Those that equal a row of `given` in the `columns`, leaving room to join so many `rows`. Returns how many.
  int64_t remove(const std::string& given, int64_t rows, const Schema& columns);

 private:
  bool fits(int64_t marks, int64_t joined_rows) const;
  int64_t marks_after(const std::string& join);

  File& file_;
  duck::TableName table_;
  size_t memory_bytes_;
};

}  // namespace weir::duckdb
