// PostgreSQL's types, and what Weir reads them as.
#pragma once

#include <weir/schema.hpp>

namespace weir::postgres_sql {

// How a value is spelt, in a binary COPY and in the log's text.
enum class Form : uint8_t {
  printed,  // Any other type, as psql shows it.
  text,
  jsonb,
  bytea,
  uuid,
  boolean,
  int2,
  int4,
  int8,  // Also a time, and the bits of a double.
  oid,
  money,
  numeric,
  date,
  timestamp,
};

struct Field {
  Column column;
  Form form = Form::printed;
};

inline constexpr uint32_t first_user_oid = 16384;

// `type` is the OID of a type that is no domain. The column has its native name if Weir knows the type.
Field field_of(std::string name, uint32_t type, int32_t modifier);
// The modifier of a numeric(precision, scale).
int32_t modifier_of_numeric(uint32_t precision, int scale);
// Of a column that has its native name.
Form form_of(const Column& column);

Schema columns_of(const std::vector<Field>& fields);

// SQL for the value as psql and the log spell it, which a cast to text does not for every type.
std::string as_printed(const std::string& value);
// SQL for the column as something that the server orders as Weir does.
std::string comparable(const Column& column);
// SQL for a text that changes when the type's values are spelt otherwise though none was written: the
// attributes of the composites in it, and the labels of its enums. A new label only adds to its end.
std::string spelling_of_type(const std::string& type);

}  // namespace weir::postgres_sql
