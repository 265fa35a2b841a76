// Pieces of DuckDB SQL.
#pragma once

#include <weir/schema.hpp>

#include "plugins/lib/columns/names.hpp"

namespace weir::duck {

inline std::string name(std::string_view text) { return enclosed(text, '"'); }
inline std::string literal(std::string_view text) { return enclosed(text, '\''); }

// The nearest type that DuckDB has.
Type nearest_type(Type type);
// The type that a table stores such a one as.
std::string stored_type(Type type);
// The type that it crosses Arrow as: JSON and UUIDs are plain text there.
std::string native_arrow_type(Type type);
// The same for scratch tables, which hold the extended types as their text forms. DuckDB lacks some of them, and
// takes values that differ as equal in others: a month and 30 days, say.
std::string arrow_type(Type type);
// From plugin.h's text form.
std::string value_literal(Type type, std::string_view text);
// NULL equals NULL, and the two zeros of a float differ.
std::string differs(const std::string& left, const std::string& right, Type type);
// `"a" INTEGER, "b" VARCHAR`
std::string column_definitions(const Schema& columns, std::string (*type_of)(Type));
// `left."a" = right."a" AND ...`
std::string all_equal(const Schema& columns, const std::string& left, const std::string& right);
// `prefix"a", prefix"b"`
std::string name_list(const Schema& columns, const std::string& prefix = "");

// The nearest type that keeps every value of one of DuckDB's.
Type type_of_native(const std::string& native);
// A column of that type, with its metadata. If it is `plain`, text stands for an extended type.
Column column_of_native(std::string name, const std::string& native, bool plain = false);
// Gives `value`, of that native type, in the Arrow form of `type`.
std::string exported(const std::string& value, const std::string& native, Type type);

}  // namespace weir::duck
