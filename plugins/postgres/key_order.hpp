// Compares values of a key's column as the server sorts them.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

class KeyOrder {
 public:
  KeyOrder(Connection& connection, const TableFacts& table, const Attribute& column)
      : connection_(connection), type_(column.field.column.type) {
    if (type_.is_integer() || type_ == Kind::uuid) return;
    // Only the server knows its collations.
    comparison_ = connection.value(R"(
        SELECT format('SELECT $1::%1$s %2$s > $2::%1$s', format_type(atttypid, -1),
                      'COLLATE ' || nullif(attcollation, 0)::regcollation)
        FROM pg_attribute WHERE attrelid = $1 AND attnum = $2)",
                                   {std::to_string(table.oid), std::to_string(column.number)});
  }

  bool operator()(std::string_view value, const std::string& bound) const {
    if (type_.is_integer()) return parse_number<int64_t>(value) > parse_number<int64_t>(bound);
    if (type_ == Kind::uuid) return value > bound;
    return connection_.value(comparison_, {std::string(value), bound}) == "t";
  }

 private:
  Connection& connection_;
  Type type_;
  std::string comparison_;
};

}  // namespace weir::postgres
