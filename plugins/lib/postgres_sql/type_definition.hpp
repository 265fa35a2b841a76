// The WEIR_META_DEFINITION of a PostgreSQL type: a JSON object.
//   name, suffix  As in `mood` and `[]`. A type of the server's own has all of it in its name, and no `kind`.
//   as            Of the outermost: the type that Weir reads it as.
//   kind          enum, with `labels`; domain, with its `base`, `checks` and `not_null`; composite, with `fields`; or
//                 other, which may be of an `extension`. Each has its `schema`.
#pragma once

#include <weir/json.hpp>

#include "plugins/lib/postgres_sql/session.hpp"

namespace weir::postgres_sql {

struct TypeFacts {
  Json definition;       // Null if the type is gone, or means nothing on another server.
  std::string name;      // As SQL spells it, without a modifier.
  uint32_t element = 0;  // Of an array whose elements are separated by commas.
  uint32_t base = 0;     // Of a domain.
  int32_t base_modifier = -1;
};

TypeFacts look_up_type(Session& session, uint32_t type, int32_t modifier);

}  // namespace weir::postgres_sql
