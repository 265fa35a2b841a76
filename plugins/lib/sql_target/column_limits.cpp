#include "plugins/lib/sql_target/column_limits.hpp"

namespace weir::sql {
namespace {

// The number in `varchar(9)[]` or `interval(3)` is not the length of the text that stands for the value.
bool has_length(const std::string& native) {
  const auto is = [&](const char* word) { return lower_case(native).find(word) != std::string::npos; };
  return !native.ends_with(']') && (is("char") || is("binary") || is("text") || is("string"));
}

Json limits_of(const Dialect& dialect, const Column& column) {
  const Type type = column.type;
  const std::string native = column.meta(WEIR_META_NATIVE);
  const auto size = size_in(native);
  Json limits = Json::object();
  if (type.is_bytes() && has_length(native) && size > 0) limits["length"] = *size;
  if ((type == Kind::time || type == Kind::timestamp || type == Kind::instant) && size && size < 6)
    limits["digits"] = *size;
  if (type.is_moment())
    limits["years"] = Json::array({dialect.setting("first_year"), dialect.setting("last_year")});
  if ((type.is_text() || type.is_float() || type.is_moment()) && !dialect.setting("refuses").empty())
    limits["refuses"] = dialect.setting("refuses");
  return limits;
}

}  // namespace

Schema with_limits(const Dialect& dialect, Schema columns) {
  for (Column& column : columns) {
    const Json limits = limits_of(dialect, column);
    column.metadata.erase(WEIR_META_LIMITS);
    if (!limits.empty()) column.metadata[WEIR_META_LIMITS] = limits.dump();
  }
  return columns;
}

}  // namespace weir::sql
