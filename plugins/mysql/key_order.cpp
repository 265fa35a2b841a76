#include "plugins/mysql/key_order.hpp"

#include <format>
#include <set>

namespace weir::mysql {
namespace {

constexpr Type any_integer = Type::decimal(max_decimal_digits, 0);

bool is_whole_number(const Attribute& key) { return key.type.name.ends_with("int"); }

}  // namespace

// A number that is compared with text goes through a double.
std::string value_literal(Type type, std::string_view text) {
  if (type == Kind::binary) return "X'" + to_hex(parse_hex(text).value_or("")) + "'";
  const bool is_digits =
      !text.empty() &&
      text.find_first_not_of("0123456789.", text.starts_with('-') ? 1 : 0) == std::string::npos;
  if ((type.is_integer() || type.is_decimal()) && is_digits) return std::string(text);
  return literal(type == Kind::instant ? text.substr(0, text.rfind('+')) : text);
}

bool KeyOrder::suits(const Attribute& column) {
  static const std::set<std::string> types{"binary", "varbinary", "date", "datetime", "timestamp", "uuid"};
  // Other character sets have characters that do not come back from Unicode as they were.
  if (column.type.name.ends_with("char"))
    return column.collation.starts_with("utf") || column.collation.starts_with("latin1") ||
           column.collation.starts_with("ascii");
  return is_whole_number(column) || column.column.type.is_decimal() || types.contains(column.type.name);
}

KeyOrder::KeyOrder(Connection& connection, const TableFacts& table, std::vector<Attribute> columns)
    : connection_(connection),
      table_(table.name.sql()),
      estimated_rows_(table.rows),
      columns_(std::move(columns)) {}

// It is spelt out, since a comparison of rows uses no index.
std::string KeyOrder::compared(const capture::Key& key, const char* inner, const char* last) const {
  if (key.empty()) return "TRUE";
  std::string condition;
  for (size_t i = columns_.size(); i-- > 0;) {
    const std::string name = identifier(columns_[i].column.name);
    const std::string bound = value_literal(columns_[i].column.type, key.at(i));
    condition = condition.empty()
                    ? std::format("{} {} {}", name, last, bound)
                    : std::format("({0} {1} {2} OR {0} = {2} AND {3})", name, inner, bound, condition);
  }
  return condition;
}

std::string KeyOrder::between(const capture::Key& after, const capture::Key& last) const {
  return compared(after, ">", ">") + " AND " + compared(last, "<", "<=");
}

// Counting rows off takes the server a third as long as sending them. Numbers with few gaps need none of that.
bool KeyOrder::is_dense() {
  if (columns_.size() != 1 || !is_whole_number(columns_[0])) return false;
  if (!extent_) {
    const auto row = connection_.row(
        std::format("SELECT MIN({0}), MAX({0}) FROM {1}", identifier(columns_[0].column.name), table_));
    extent_.emplace(parse_decimal(row[0], any_integer).value_or(0),
                    parse_decimal(row[1], any_integer).value_or(0));
  }
  const Int128 span = extent_->second - extent_->first;
  return span < Int128{estimated_rows_} * 3 / 2 && span > estimated_rows_ / 2;
}

capture::Key KeyOrder::key_above(const capture::Key& after, int64_t rows) {
  if (is_dense()) {
    const Int128 start = after.empty() ? extent_->first - 1 : parse_decimal(after[0], any_integer).value();
    // The table may have grown since.
    if (start + rows < extent_->second)
      return {format_decimal(std::max(start, extent_->first - 1) + rows, 0)};
  }
  const auto name_of = [](const Attribute& one) { return identifier(one.column.name); };
  const auto bound_of = [&](const Attribute& one) {
    return one.column.type == Kind::binary ? "HEX(" + name_of(one) + ")" : name_of(one);
  };
  const Rows found = connection_.rows(std::format("SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT 1 OFFSET {}",
                                                  join(columns_, ", ", bound_of), table_, between(after, {}),
                                                  join(columns_, ", ", name_of), rows - 1));
  return found.empty() ? capture::Key() : found.front();
}

bool KeyOrder::is_above(std::string_view value, const std::string& bound) const {
  const Attribute& key = columns_.front();
  const Type type = key.column.type;
  if (is_whole_number(key)) return parse_decimal(value, any_integer) > parse_decimal(bound, any_integer);
  if (type == Kind::binary) return parse_hex(value) > parse_hex(bound);
  std::string typed = value_literal(type, value);
  if (type == Kind::text) {
    typed =
        std::format("CONVERT({} USING {}) COLLATE {}", typed,
                    identifier(key.collation.substr(0, key.collation.find('_'))), identifier(key.collation));
  } else if (!type.is_decimal()) {
    typed = std::format("CAST({} AS {})", typed, type == Kind::uuid ? "UUID" : "DATETIME(6)");
  }
  return connection_.value("SELECT " + typed + " > " + value_literal(type, bound)) == "1";
}

}  // namespace weir::mysql
