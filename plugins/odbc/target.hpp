// Writes the tables of any database that has an ODBC driver and a dialect.
#pragma once

#include "plugins/lib/sql_target/sql_target.hpp"

namespace weir::odbc {

class OdbcTarget : public sql::SqlTarget {
 public:
  static About about();
  static void validate(const Json& options);
  explicit OdbcTarget(const Setup& setup);
};

}  // namespace weir::odbc
