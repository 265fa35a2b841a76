// PostgreSQL's types, and what Weir reads them as.
#pragma once

#include <weir/rejection.hpp>

namespace weir::postgres {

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

// `type` is the OID of a type that is no domain.
Field field_of(std::string name, uint32_t type, int32_t modifier);

Schema columns_of(const std::vector<Field>& fields);

// The SQL that gives the field's value in its form.
std::string value_of(const Field& field);

}  // namespace weir::postgres
