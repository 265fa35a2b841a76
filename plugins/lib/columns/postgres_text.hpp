// Nested values as PostgreSQL prints them. A value that is written just so reads back as the same text, which is
// what `compare` and history go by.
#pragma once

#include <weir/builder.hpp>

namespace weir {

// See WEIR_META_SYSTEM.
inline constexpr const char* postgres_system = "postgres";

// Of two types as PostgreSQL spells them.
bool is_longer_varchar(const std::string& from, const std::string& to);

// Appends an array to lists of text. False, and NULL, unless it has as many dimensions and starts at 1.
bool append_postgres_array(std::string_view text, ColumnBuilder& into);

// Of a list whose elements are not nested, or of a single value.
std::string postgres_text(const Array& values, size_t row);
// Nothing if jsonb would not keep all of it: it holds no NUL, and no key twice.
std::optional<std::string> jsonb_text(const Array& values, size_t row);

}  // namespace weir
