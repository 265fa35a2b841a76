#include "plugins/lib/binlog/table_map.hpp"

namespace weir::mysql {
namespace {

using enum WireType;
using Columns = std::vector<LoggedColumn*>;

TableName take_names(Wire& wire) {
  wire.bytes(8);
  TableName name;
  for (std::string* part : {&name.database, &name.table}) {
    *part = wire.bytes(wire.byte());
    wire.byte();
  }
  return name;
}

// ENUM and SET pose as CHAR. The bits of a long CHAR's length are folded into the byte that tells them apart.
void take_string_layout(LoggedColumn& column, Wire& layout) {
  const unsigned first = layout.byte();
  column.type = static_cast<WireType>(first | 0x30U);
  column.width = layout.byte() | (((first & 0x30U) ^ 0x30U) << 4U);
  if (column.type == string) {
    column.length_bytes = column.width > 255 ? 2 : 1;
  } else if ((column.type != enumeration && column.type != set) || column.width > 8) {
    Wire::malformed();
  }
}

// False for a type that Weir does not know.
bool take_layout(LoggedColumn& column, Wire& layout) {
  switch (column.type) {
    case tiny:
    case year: column.width = 1; break;
    case short_int: column.width = 2; break;
    case int24:
    case date: column.width = 3; break;
    case long_int: column.width = 4; break;
    case long_long: column.width = 8; break;
    case float32:
    case float64:
      layout.byte();
      column.width = column.type == float32 ? 4 : 8;
      break;
    case time:
    case timestamp:
    case datetime:
      column.scale = layout.byte();
      if (column.scale > 6) Wire::malformed();
      column.width =
          (column.type == time ? 3 : 4) + (column.type == datetime ? 1U : 0U) + ((column.scale + 1) / 2);
      break;
    case decimal:
      column.precision = layout.byte();
      column.scale = layout.byte();
      if (column.precision == 0 || column.precision > 65 || column.scale > column.precision)
        Wire::malformed();
      column.width =
          static_cast<uint32_t>(decimal_bytes(column.precision - column.scale) + decimal_bytes(column.scale));
      break;
    case bit:
      column.precision = layout.byte();
      column.precision += layout.byte() * 8U;
      column.width = (column.precision + 7) / 8;
      break;
    case varchar:
    case compressed_varchar:
      column.width = static_cast<uint32_t>(layout.little(2));
      column.length_bytes = column.width > 255 ? 2 : 1;
      break;
    case blob:
    case compressed_blob:
    case json:
    case vector:
    case geometry:
      column.length_bytes = layout.byte();
      if (column.length_bytes < 1 || column.length_bytes > 4) Wire::malformed();
      break;
    case string: take_string_layout(column, layout); break;
    default: return false;
  }
  return true;
}

Columns of_types(TableMap& map, std::initializer_list<WireType> types) {
  Columns found;
  for (LoggedColumn& column : map.columns) {
    if (std::ranges::count(types, column.type) > 0) found.push_back(&column);
  }
  return found;
}

// Either one for each column, or the usual one and then the exceptions.
void take_collations(const Columns& columns, Wire field, bool lists_all) {
  const uint64_t usual = lists_all ? 0 : field.packed();
  for (LoggedColumn* column : columns)
    column->collation = static_cast<uint32_t>(lists_all ? field.packed() : usual);
  while (!field.at_end()) {
    const uint64_t place = field.packed();
    if (lists_all || place >= columns.size()) Wire::malformed();
    columns[place]->collation = static_cast<uint32_t>(field.packed());
  }
}

void take_labels(const Columns& columns, Wire field) {
  for (LoggedColumn* column : columns) {
    for (uint64_t count = field.packed(); count > 0; --count)
      column->labels.emplace_back(field.packed_bytes());
  }
}

void take_signs(const Columns& columns, Wire field) {
  unsigned bits = 0;
  for (size_t i = 0; i < columns.size(); ++i, bits <<= 1U) {
    if (i % 8 == 0) bits = field.byte();
    columns[i]->is_unsigned = (bits & 0x80U) != 0;
  }
}

void take_details(TableMap& map, Wire wire, Flavour flavour) {
  const WireType last_with_charset = flavour == Flavour::mariadb ? geometry : vector;
  while (!wire.at_end()) {
    const uint8_t kind = wire.byte();
    Wire field(wire.packed_bytes());
    if (kind == 1) {
      take_signs(
          of_types(map, {tiny, short_int, int24, long_int, long_long, decimal, float32, float64, year}),
          field);
    } else if (kind == 2 || kind == 3) {
      take_collations(
          of_types(map, {string, varchar, blob, compressed_varchar, compressed_blob, last_with_charset}),
          field, kind == 3);
    } else if (kind == 4) {
      for (LoggedColumn& column : map.columns) column.name = printable(field.packed_bytes());
    } else if (kind == 5 || kind == 6) {
      take_labels(of_types(map, {kind == 5 ? set : enumeration}), field);
    } else if (kind == 10 || kind == 11) {
      take_collations(of_types(map, {enumeration, set}), field, kind == 11);
    }
  }
}

}  // namespace

size_t decimal_bytes(size_t digits) { return (digits / 9 * 4) + (((digits % 9) + 1) / 2); }

SqlType LoggedColumn::sql_type() const {
  static const std::map<WireType, const char*> names{
      {tiny, "tinyint"},     {short_int, "smallint"}, {int24, "mediumint"},   {long_int, "int"},
      {long_long, "bigint"}, {float32, "float"},      {float64, "double"},    {year, "year"},
      {date, "date"},        {time, "time"},          {datetime, "datetime"}, {timestamp, "timestamp"},
      {json, "json"},        {vector, "vector"},      {geometry, "geometry"}, {enumeration, "enum"},
      {set, "set"}};
  if (names.contains(type)) return {names.at(type), {}, is_unsigned};
  if (type == bit) return {"bit", {std::to_string(precision)}};
  if (type == decimal) return {"decimal", {std::to_string(precision), std::to_string(scale)}};
  const bool is_binary = collation == binary_collation;
  if (type == blob || type == compressed_blob) return {is_binary ? "blob" : "text"};
  return {std::string(type == string ? "" : "var") + (is_binary ? "binary" : "char")};
}

TableName TableMap::name_in(std::string_view body) {
  Wire wire(body);
  return take_names(wire);
}

TableMap TableMap::parse(std::string_view body, Flavour flavour) {
  Wire wire(body);
  TableMap map{take_names(wire)};
  const std::string_view types = wire.packed_bytes();
  constexpr size_t most_columns = 4096;
  if (types.empty() || types.size() > most_columns) Wire::malformed();
  Wire layout(wire.packed_bytes());
  for (const char type : types) {
    map.columns.push_back({.type = static_cast<WireType>(type)});
    if (take_layout(map.columns.back(), layout)) continue;
    map.flaw = "has a column in an old or unknown format (" + std::to_string(static_cast<uint8_t>(type)) +
               "); rebuild the table with ALTER TABLE ... FORCE";
    return map;
  }
  wire.bytes((types.size() + 7) / 8);
  take_details(map, wire, flavour);
  if (map.columns.front().name.empty()) {
    map.flaw =
        "lacks the names of the columns; run SET GLOBAL binlog_row_metadata = FULL, and put that into the "
        "server's "
        "configuration";
  }
  return map;
}

}  // namespace weir::mysql
