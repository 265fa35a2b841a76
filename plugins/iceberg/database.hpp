// The little that the SQL catalog needs of SQLite and PostgreSQL.
#pragma once

#include <weir/context.hpp>

namespace weir::iceberg {

struct Result {
  bool lacks_table = false;
  int64_t changed = 0;
  std::optional<std::string> value;  // The first of the first row.
};

// Runs one statement, in a transaction of its own, with values for $1, $2 and so on.
using Database = std::function<Result(const std::string& statement, const std::vector<std::string>& values)>;

Database open_sqlite(const std::string& path, bool read_only);
Database open_postgres(const std::string& url, const Context& context);

}  // namespace weir::iceberg
