// How a first load sorts the first column of a table's key.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

// Its schema and its name, or nothing. A load keeps the one that it began with, since a migration may change the column's.
using Collation = std::vector<std::string>;
inline constexpr const char* collation_member = "load_collation";

// Null if the table has no key.
const Attribute* first_key_column(const TableFacts& table);
Collation collation_of(Connection& connection, const Attribute& column);
std::string collated(const std::string& value, const Collation& collation);

// Whether one value sorts after another.
class KeyOrder {
 public:
  KeyOrder(Connection& connection, const Attribute& column, const Collation& collation);

  bool operator()(std::string_view value, const std::string& bound) const;

 private:
  Connection& connection_;
  Type type_;
  std::string comparison_;
};

}  // namespace weir::postgres
