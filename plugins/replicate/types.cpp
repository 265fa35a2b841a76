// Replicate's type names, and the SQL names that a header line may have instead.
#include "plugins/lib/columns/widening.hpp"
#include "plugins/replicate/description.hpp"

namespace weir::replicate {

std::optional<Type> find_replicate_type(std::string_view spelling) {
  static const std::map<std::string, Type> types{{"int1", Kind::int8},
                                                 {"int2", Kind::int16},
                                                 {"int4", Kind::int32},
                                                 {"int8", Kind::int64},
                                                 {"uint1", Kind::int16},
                                                 {"uint2", Kind::int32},
                                                 {"uint4", Kind::int64},
                                                 {"uint8", Type::decimal(20, 0)},
                                                 {"real4", Kind::float32},
                                                 {"real8", Kind::float64},
                                                 {"real", Kind::float32},
                                                 {"float", Kind::float64},
                                                 {"wstring", Kind::text},
                                                 {"clob", Kind::text},
                                                 {"nclob", Kind::text},
                                                 {"char", Kind::text},
                                                 {"nchar", Kind::text},
                                                 {"nvarchar", Kind::text},
                                                 {"bytes", Kind::binary},
                                                 {"varbinary", Kind::binary},
                                                 {"datetime", Kind::timestamp},
                                                 // Replicate's own is without a sign.
                                                 {"tinyint", Kind::int16}};
  const std::string name = lower_case(trimmed(spelling.substr(0, spelling.find('('))));
  // Without digits, or with more than a decimal has, only text keeps every value.
  if (name == "numeric" || name == "decimal") return find_plain_type(spelling).value_or(Kind::text);
  return types.contains(name) ? types.at(name) : find_plain_type(name);
}

}  // namespace weir::replicate
