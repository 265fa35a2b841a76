// The event that describes a table before each statement's rows.
#pragma once

#include "plugins/lib/binlog/gtid_set.hpp"
#include "plugins/lib/binlog/sql_type.hpp"

namespace weir::mysql {

struct LoggedColumn {
  bool operator==(const LoggedColumn&) const = default;
  // Without what the log does not tell, such as the length of a text in characters.
  SqlType sql_type() const;

  std::string name;
  WireType type;
  uint32_t width = 0;         // Of a value, or the most that one of varying length has.
  uint32_t length_bytes = 0;  // If its values vary in length.
  uint32_t precision = 0;     // Or the bits of a BIT.
  uint32_t scale = 0;         // Or the digits of a second.
  bool is_unsigned = false;
  uint32_t collation = binary_collation;
  std::vector<std::string> labels;  // In that collation's character set.
};

struct TableMap {
  // Of a table map, or of rows.
  static uint64_t id_in(std::string_view body) { return Wire(body).little(6); }
  static TableName name_in(std::string_view body);
  static TableMap parse(std::string_view body, Flavour flavour);

  TableName name;
  std::vector<LoggedColumn> columns;
  // Why its rows cannot be read, and what to do about that, or "".
  std::string flaw;
};

// The bytes that a DECIMAL needs for so many digits on one side of its point.
size_t decimal_bytes(size_t digits);

}  // namespace weir::mysql
