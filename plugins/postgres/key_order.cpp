#include "plugins/postgres/key_order.hpp"

#include <format>

namespace weir::postgres {

const Attribute* first_key_column(const TableFacts& table) {
  const auto first =
      std::ranges::find(table.attributes, 1, [](const Attribute& one) { return one.field.column.key; });
  return first != table.attributes.end() ? &*first : nullptr;
}

Collation collation_of(Connection& connection, const Attribute& column) {
  if (column.collation == 0) return {};
  return connection.row(
      "SELECT nspname, collname FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace WHERE c.oid "
      "= $1",
      {std::to_string(column.collation)});
}

std::string collated(const std::string& value, const Collation& collation) {
  return collation.empty() ? value : value + " COLLATE " + join(collation, ".", identifier);
}

KeyOrder::KeyOrder(Connection& connection, const Attribute& column, const Collation& collation)
    : connection_(connection), type_(column.field.column.type) {
  if (type_.is_integer() || type_ == Kind::uuid) return;
  const std::string type = connection.value("SELECT format_type($1, -1)", {std::to_string(column.type)});
  comparison_ = std::format("SELECT {} > $2::{}", collated("$1::" + type, collation), type);
}

bool KeyOrder::operator()(std::string_view value, const std::string& bound) const {
  if (type_.is_integer()) return parse_number<int64_t>(value) > parse_number<int64_t>(bound);
  if (type_ == Kind::uuid) return value > bound;
  return connection_.prepared_rows(comparison_, {std::string(value), bound}).at(0).at(0) == "t";
}

}  // namespace weir::postgres
