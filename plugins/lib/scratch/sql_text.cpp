#include "plugins/lib/scratch/sql_text.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <format>
#include <ranges>
#include <set>

#include "plugins/lib/columns/held_types.hpp"

namespace weir::duck {
namespace {

bool is_nested(std::string_view native) {
  return native.ends_with(']') || native.starts_with("STRUCT") || native.starts_with("MAP") ||
         native.starts_with("UNION");
}

std::optional<Type> leaf_of_native(std::string_view native) {
  static const std::map<std::string, Type, std::less<>> others{{"UTINYINT", Kind::int16},
                                                               {"USMALLINT", Kind::int32},
                                                               {"UINTEGER", Kind::int64},
                                                               {"UBIGINT", Type::decimal(20, 0)},
                                                               {"TIMESTAMP_S", Kind::timestamp},
                                                               {"TIMESTAMP_MS", Kind::timestamp},
                                                               {"TIMESTAMP WITH TIME ZONE", Kind::instant}};
  if (native.empty() || native.starts_with("UNION")) return std::nullopt;
  const auto other = others.find(native);
  return other != others.end() ? other->second : find_type(native).value_or(Kind::text);
}

// DuckDB takes names that differ only in case as one, and a struct without names as a tuple.
bool has_usable_names(Type type) {
  std::set<std::string> names{""};
  return std::ranges::all_of(type.members(), [&](const Member& member) {
    return names.insert(lower_case(member.name)).second && has_usable_names(member.type);
  });
}

}  // namespace

Type nearest_type(Type type) {
  if (!has_usable_names(type)) return Kind::json;
  return with_leaves(type, [](Type leaf) {
    return leaf.kind == Kind::wide_decimal || leaf == Kind::instant_ns ? plain_type(leaf) : leaf;
  });
}

std::string stored_type(Type type) {
  if (type.kind == Kind::list) return stored_type(type.element()) + "[]";
  if (type.kind == Kind::map)
    return "MAP(" +
           join(type.element().members(), ", ", [](const Member& side) { return stored_type(side.type); }) +
           ")";
  if (type.kind == Kind::structure)
    return "STRUCT(" +
           join(type.members(), ", ",
                [](const Member& one) { return name(one.name) + " " + stored_type(one.type); }) +
           ")";
  if (type == Kind::text) return "VARCHAR";
  if (type == Kind::binary) return "BLOB";
  if (type == Kind::instant) return "TIMESTAMP WITH TIME ZONE";
  return boost::to_upper_copy(type_name(type), std::locale::classic());
}

std::string native_arrow_type(Type type) {
  return stored_type(with_leaves(type, [](Type leaf) { return leaf.is_text() ? Kind::text : leaf; }));
}

std::string arrow_type(Type type) { return native_arrow_type(type.is_extended() ? Kind::text : type); }

std::string value_literal(Type type, std::string_view text) {
  if (type == Kind::binary) return "unhex(" + literal(text) + ")";
  return std::format("CAST({} AS {})", literal(text), arrow_type(type));
}

std::string differs(const std::string& left, const std::string& right, Type type) {
  if (type.is_extended())
    return std::format("({0} IS DISTINCT FROM {1} OR ({0}::VARCHAR <> {1}::VARCHAR) IS TRUE)", left, right);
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
  return find_nested_type(native, leaf_of_native).value_or(Kind::json);
}

Column column_of_native(std::string name, const std::string& native, bool plain) {
  const Type type = type_of_native(native);
  Column column(std::move(name), plain && !type.has_nanoseconds() ? plain_type(type) : type);
  column.metadata[WEIR_META_NATIVE] = native;
  if (native.ends_with("HUGEINT") || native == "BIGNUM")
    column.metadata[WEIR_META_HOLDS] = type_name(any_decimal);
  // JSON inside JSON cannot be told from the rest.
  if (column.type != type && !has_leaf(type, [](Type leaf) { return leaf == Kind::json; }))
    column.metadata[WEIR_META_HOLDS] = type_name(type);
  const auto is_no_quote = [](char c) { return c != '"'; };
  const bool is_own_type = std::ranges::equal(native | std::views::filter(is_no_quote),
                                              stored_type(column.type) | std::views::filter(is_no_quote));
  if (is_own_type || (type == Kind::json && native != "JSON")) return column;
  column.metadata[WEIR_META_SYSTEM] = duckdb_system;
  column.metadata[WEIR_META_DEFINITION] = native;
  return column;
}

std::string exported(const std::string& value, const std::string& native, Type type) {
  if (native == native_arrow_type(type)) return value;
  return std::format("CAST({} AS {})",
                     is_nested(native) && !type.is_nested() ? "to_json(" + value + ")" : value,
                     native_arrow_type(type));
}

}  // namespace weir::duck
