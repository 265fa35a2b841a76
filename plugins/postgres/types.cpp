#include "plugins/postgres/types.hpp"

#include <format>

#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/postgres_sql/queries.hpp"

namespace weir::postgres {
namespace {

constexpr int32_t modifier_offset = 4;

// Text, unless its digits are declared and few enough. The scale is 11 bits, and may be negative.
Type numeric_type(int32_t modifier) {
  if (modifier < modifier_offset) return Kind::text;
  const auto packed = static_cast<uint32_t>(modifier - modifier_offset);
  const int scale = static_cast<int>((packed & 0x7FFU) ^ 0x400U) - 0x400;
  return decimal_or_text(std::max(0, static_cast<int>(packed >> 16U) - scale), std::max(0, scale));
}

}  // namespace

Field field_of(std::string name, uint32_t type, int32_t modifier) {
  constexpr uint32_t numeric = 1700;
  static const std::map<uint32_t, std::pair<Type, Form>> known{{16, {Kind::boolean, Form::boolean}},
                                                               {17, {Kind::binary, Form::bytea}},
                                                               {20, {Kind::int64, Form::int8}},
                                                               {21, {Kind::int16, Form::int2}},
                                                               {23, {Kind::int32, Form::int4}},
                                                               {25, {Kind::text, Form::text}},
                                                               {26, {Kind::int64, Form::oid}},
                                                               {114, {Kind::json, Form::text}},
                                                               {700, {Kind::float32, Form::int4}},
                                                               {701, {Kind::float64, Form::int8}},
                                                               {790, {Type::decimal(19, 2), Form::money}},
                                                               {1042, {Kind::text, Form::text}},
                                                               {1043, {Kind::text, Form::text}},
                                                               {1082, {Kind::date, Form::date}},
                                                               {1083, {Kind::time, Form::int8}},
                                                               {1114, {Kind::timestamp, Form::timestamp}},
                                                               {1184, {Kind::instant, Form::timestamp}},
                                                               {2950, {Kind::uuid, Form::uuid}},
                                                               {3802, {Kind::json, Form::jsonb}}};
  Field field{{std::move(name), Kind::text}};
  if (const auto found = known.find(type); found != known.end())
    std::tie(field.column.type, field.form) = found->second;
  if (type == numeric) field.column.type = numeric_type(modifier);
  if (type == numeric && field.column.type != Kind::text) field.form = Form::numeric;
  if (field.form == Form::text && modifier >= modifier_offset)
    field.column.metadata[WEIR_META_LENGTH] = std::to_string(modifier - modifier_offset);
  return field;
}

Schema columns_of(const std::vector<Field>& fields) {
  Schema columns;
  for (const Field& field : fields) columns.push_back(field.column);
  return columns;
}

std::string value_of(const Field& field) {
  const std::string name = enclosed(field.column.name, '"');
  return field.form == Form::printed ? postgres_sql::as_printed(name) : name;
}

}  // namespace weir::postgres
