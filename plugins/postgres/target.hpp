// Writes PostgreSQL's tables by binary COPY.
#pragma once

#include "plugins/lib/sql_target/sql_target.hpp"

namespace weir::postgres {

class PostgresTarget : public sql::SqlTarget {
 public:
  static About about();
  static void validate(const Json& options);
  explicit PostgresTarget(const Setup& setup);

  void digest(const Selection& table, const Json& where, const BatchVisitor& visit);
};

}  // namespace weir::postgres
