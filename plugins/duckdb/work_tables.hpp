// The temporary tables in which the file runs a stage's SQL. See WeirWork.
#pragma once

#include <weir/work.hpp>

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

// In brackets: the query's rows, under the names of `columns` and with their types.
std::string typed_query(const std::string& query, const Schema& columns, std::string (*type_of)(Type));
// A query of the table's rows as `stored`, in the forms that cross Arrow. With `match`, a relation that has the
// columns `matched`, it gives only the rows that equal one of those.
std::string scan_query(File& file, const Table& table, const Schema& columns, const std::string& match = "",
                       const Schema& matched = {});

class WorkTables {
 public:
  WorkTables(File& file, const Context& context) : file_(file), context_(context) {}

  // Any step but a write.
  void run(const Table& table, const WorkStep& step, const BatchVisitor& visit);
  size_t loaded_bytes() const { return loaded_bytes_; }
  // Before the commit, which would otherwise copy them.
  void drop();
  void forget();

 private:
  File& file_;
  const Context& context_;
  std::map<std::string, duck::Appender> loads_;
  std::vector<std::string> names_;
  size_t loaded_bytes_ = 0;
};

}  // namespace weir::duckdb
