// SQL for ranges of a table's key. A bound is a value as the server prints it, or in hex if it is binary.
#pragma once

#include "plugins/lib/capture/backfill.hpp"
#include "plugins/mysql/catalog.hpp"

namespace weir::mysql {

class KeyOrder {
 public:
  // Whether a bound compares with the column's values as those sort.
  static bool suits(const Attribute& column);

  // The columns are the first of the table's key.
  KeyOrder(Connection& connection, const TableFacts& table, std::vector<Attribute> columns);

  // A condition. An empty end is open.
  std::string between(const capture::Key& after, const capture::Key& last) const;
  // The key that is about so many rows above the other. Empty if there are fewer.
  capture::Key key_above(const capture::Key& after, int64_t rows);
  // Of the first column. `value` is in Weir's text form.
  bool is_above(std::string_view value, const std::string& bound) const;

 private:
  std::string compared(const capture::Key& key, const char* inner, const char* last) const;
  bool is_dense();

  Connection& connection_;
  std::string table_;
  int64_t estimated_rows_;
  std::vector<Attribute> columns_;
  std::optional<std::pair<Int128, Int128>> extent_;  // The least and the greatest integer.
};

// A value in Weir's text form, or a bound, as SQL.
std::string value_literal(Type type, std::string_view text);

}  // namespace weir::mysql
