// Turns a column's values, as the log has them, into Weir's.
#pragma once

#include "plugins/lib/binlog/charset.hpp"
#include "plugins/lib/binlog/table_map.hpp"
#include "plugins/lib/binlog/values.hpp"

namespace weir::mysql {

class LoggedValues {
 public:
  // MariaDB's UUID and INET types pose as BINARY, so `declared` names the type that the column is known to have.
  LoggedValues(LoggedColumn column, const std::string& declared, Charsets& charsets);

  const SqlType& sql_type() const { return type_; }
  // A value of MySQL's JSON must be text by now.
  void append(RowWriter& writer, size_t place, std::string_view bytes, ZeroDates& zero_dates) const;

 private:
  void append_string(RowWriter& writer, size_t place, std::string_view bytes) const;
  std::string labels_of(uint64_t value) const;
  std::string time_text(Wire wire) const;
  uint32_t micros_of(uint64_t fraction) const;
  size_t fraction_bytes() const { return (column_.scale + 1) / 2; }

  LoggedColumn column_;
  SqlType type_;
  Charset* charset_;
};

}  // namespace weir::mysql
