#include "plugins/lib/postgres_sql/types.hpp"

#include <format>

#include "plugins/lib/columns/widening.hpp"

namespace weir::postgres_sql {
namespace {

struct KnownType {
  uint32_t oid;
  std::string_view name;
  Type type;
  Form form;
};

constexpr auto known_types =
    std::to_array<KnownType>({{16, "boolean", Kind::boolean, Form::boolean},
                              {17, "bytea", Kind::binary, Form::bytea},
                              {20, "bigint", Kind::int64, Form::int8},
                              {21, "smallint", Kind::int16, Form::int2},
                              {23, "integer", Kind::int32, Form::int4},
                              {25, "text", Kind::text, Form::text},
                              {26, "oid", Kind::int64, Form::oid},
                              {114, "json", Kind::json, Form::text},
                              {700, "real", Kind::float32, Form::int4},
                              {701, "double precision", Kind::float64, Form::int8},
                              {790, "money", Type::decimal(19, 2), Form::money},
                              {1042, "character", Kind::text, Form::text},
                              {1043, "character varying", Kind::text, Form::text},
                              {1082, "date", Kind::date, Form::date},
                              {1083, "time without time zone", Kind::time, Form::int8},
                              {1114, "timestamp without time zone", Kind::timestamp, Form::timestamp},
                              {1184, "timestamp with time zone", Kind::instant, Form::timestamp},
                              {1700, "numeric", Kind::text, Form::numeric},
                              {2950, "uuid", Kind::uuid, Form::uuid},
                              {3802, "jsonb", Kind::json, Form::jsonb}});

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
  const auto known = std::ranges::find(known_types, type, &KnownType::oid);
  if (known == known_types.end()) return {{std::move(name), Kind::text}};
  Column column(std::move(name), known->form == Form::numeric ? numeric_type(modifier) : known->type);
  column.metadata[WEIR_META_NATIVE] = known->name;
  if (known->form == Form::text && modifier >= modifier_offset)
    column.metadata[WEIR_META_LENGTH] = std::to_string(modifier - modifier_offset);
  return {column, known->form == Form::numeric && column.type == Kind::text ? Form::printed : known->form};
}

int32_t modifier_of_numeric(uint32_t precision, int scale) {
  return static_cast<int32_t>((precision << 16U) | (static_cast<uint32_t>(scale) & 0x7FFU)) + modifier_offset;
}

Form form_of(const Column& column) {
  const auto known = std::ranges::find(known_types, column.meta(WEIR_META_NATIVE), &KnownType::name);
  return known != known_types.end() ? known->form : Form::printed;
}

Schema columns_of(const std::vector<Field>& fields) {
  Schema columns;
  for (const Field& field : fields) columns.push_back(field.column);
  return columns;
}

std::string as_printed(const std::string& value) {
  return std::format("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", value);
}

std::string comparable(const Column& column) {
  const std::string name = enclosed(column.name, '"');
  const Form form = form_of(column);
  if (!column.type.is_text())
    return name + (form == Form::money ? "::numeric" : form == Form::oid ? "::bigint" : "");
  // A cast lets the server use an index, but it would drop the padding of a char(n).
  const bool casts = form != Form::printed && column.meta(WEIR_META_NATIVE) != "character";
  return "(" + (casts ? name + "::text" : as_printed(name)) + ") COLLATE \"C\"";
}

std::string spelling_of_type(const std::string& type) {
  return std::format(R"(CASE WHEN {0} >= {1} THEN (
      WITH RECURSIVE parts(id) AS (
        SELECT {0} UNION SELECT part FROM parts JOIN pg_type t ON t.oid = id, LATERAL (
          SELECT unnest(ARRAY[t.typelem, t.typbasetype, (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)]
            || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0))) AS inside(part)
        WHERE part >= {1}),
      types AS (SELECT array_agg(id) AS ids FROM parts)
      SELECT concat(
        (SELECT string_agg(f.attnum || ':' || f.atttypid, ',' ORDER BY f.attrelid, f.attnum)
         FROM pg_type t JOIN pg_attribute f ON f.attrelid = t.typrelid AND f.attnum > 0 WHERE t.oid = ANY (ids)), ';',
        (SELECT string_agg(e.oid || ':' || e.xmin || ',', '' ORDER BY e.oid) FROM pg_enum e WHERE enumtypid = ANY (ids)))
      FROM types) END)",
                     type, first_user_oid);
}

}  // namespace weir::postgres_sql
