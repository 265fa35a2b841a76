// How many rows a table has at the end of a read: those that one statement counted, and what the log's other
// transactions add. It must be made before that end is fixed, so that the read has all that it counted.
#pragma once

#include "plugins/postgres/catalog.hpp"
#include "plugins/postgres/visibility.hpp"

namespace weir::postgres {

class RunningCount {
 public:
  RunningCount(Connection& connection, const TableFacts& table)
      : RunningCount(connection.row("SELECT count(*), pg_current_snapshot() FROM " + table.sql_name)) {}

  void add(char operation, uint32_t transaction) {
    if (operation != 'U' && !counted_.saw(transaction)) rows_ += operation == 'I' ? 1 : -1;
  }
  int64_t rows() const { return rows_; }

 private:
  explicit RunningCount(const std::vector<std::string>& row)
      : rows_(parse_number<int64_t>(row[0]).value()), counted_(row[1]) {}

  int64_t rows_;
  Visibility counted_;
};

}  // namespace weir::postgres
