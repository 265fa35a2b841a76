#include "plugins/lib/scratch/sql_text.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <format>

namespace weir::duck {
namespace {

bool is_nested(std::string_view native) {
  return native.ends_with(']') || native.starts_with("STRUCT") || native.starts_with("MAP") ||
         native.starts_with("UNION");
}

}  // namespace

std::string stored_type(Type type) {
  if (type == Kind::text) return "VARCHAR";
  if (type == Kind::binary) return "BLOB";
  if (type == Kind::instant) return "TIMESTAMP WITH TIME ZONE";
  return boost::to_upper_copy(type_name(type), std::locale::classic());
}

std::string arrow_type(Type type) { return stored_type(type.is_text() ? Kind::text : type); }

std::string value_literal(Type type, std::string_view text) {
  if (type == Kind::binary) return "unhex(" + literal(text) + ")";
  return std::format("CAST({} AS {})", literal(text), arrow_type(type));
}

std::string differs(const std::string& left, const std::string& right, Type type) {
  if (!type.is_float()) return std::format("{} IS DISTINCT FROM {}", left, right);
  return std::format("({0} IS DISTINCT FROM {1} OR ({0} = 0 AND signbit({0}) <> signbit({1})) IS TRUE)", left,
                     right);
}

std::string column_definitions(const Schema& columns, std::string (*type_of)(Type)) {
  return join(columns, ", ",
              [&](const Column& column) { return name(column.name) + " " + type_of(column.type); });
}

std::string all_equal(const Schema& columns, const std::string& left, const std::string& right) {
  return join(columns, " AND ", [&](const Column& column) {
    return std::format("{0}.{2} = {1}.{2}", left, right, name(column.name));
  });
}

std::string name_list(const Schema& columns, const std::string& prefix) {
  return join(columns, ", ", [&](const Column& column) { return prefix + name(column.name); });
}

Type type_of_native(const std::string& native) {
  static const std::map<std::string, Type> others{{"UTINYINT", Kind::int16},
                                                  {"USMALLINT", Kind::int32},
                                                  {"UINTEGER", Kind::int64},
                                                  {"UBIGINT", Type::decimal(20, 0)},
                                                  {"TIMESTAMP_S", Kind::timestamp},
                                                  {"TIMESTAMP_MS", Kind::timestamp},
                                                  {"TIMESTAMP_NS", Kind::timestamp},
                                                  {"TIME_NS", Kind::time},
                                                  {"TIMESTAMP WITH TIME ZONE", Kind::instant}};
  if (is_nested(native)) return Kind::json;
  return others.contains(native) ? others.at(native) : find_type(native).value_or(Kind::text);
}

std::string exported(const std::string& value, const std::string& native, Type type) {
  if (native == arrow_type(type)) return value;
  return std::format("CAST({} AS {})", is_nested(native) ? "to_json(" + value + ")" : value,
                     arrow_type(type));
}

}  // namespace weir::duck
