// Trino's types, names and literals.
#pragma once

#include <weir/builder.hpp>

namespace weir::trino {

inline std::string identifier(std::string_view name) { return enclosed(name, '"'); }
inline std::string literal(std::string_view text) { return enclosed(text, '\''); }

Type type_of(const std::string& native);
// Than a microsecond.
bool has_finer_digits(const std::string& native);
// The SQL that gives the column's value as plugin.h's text form.
std::string text_of(const std::string& value, const Column& column);

// As an Iceberg catalog keeps it.
std::string native_type(Type type);
std::string cast_to(const std::string& value, Type type);
// From a text form.
std::string value_literal(Type type, const std::string& text);

// Adds WEIR_META_LIMITS.
Schema with_limits(Schema columns);

}  // namespace weir::trino
