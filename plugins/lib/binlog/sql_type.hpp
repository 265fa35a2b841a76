// A column's type as SQL spells it. The catalog, a query's result and the log all lead here, so they agree.
#pragma once

#include "plugins/lib/binlog/sql_tokens.hpp"

namespace weir::mysql {

struct SqlType {
  // From a column's definition, after its name.
  static SqlType take_from(Tokens& definition);
  static SqlType parse(std::string_view spelling);

  bool operator==(const SqlType&) const = default;
  std::string spelling() const;
  Column column(std::string column_name) const;
  // Whether a strict server changes no value, as Weir reads it, when it gives a column the other type.
  bool keeps_values_as(const SqlType& other) const;

  std::string name;
  std::vector<std::string> arguments{};
  bool is_unsigned = false;

 private:
  int number(size_t place, int otherwise = 0) const;
  Type type() const;
};

}  // namespace weir::mysql
