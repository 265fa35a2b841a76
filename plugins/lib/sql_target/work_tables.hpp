// The temporary tables in which the database runs a stage's SQL. See WeirWork.
#pragma once

#include <weir/work.hpp>

#include "plugins/lib/sql_target/session.hpp"

namespace weir::sql {

// The query's rows in the database's plain types for `columns`, named c0, c1 and so on.
std::string typed_query(const Dialect& dialect, const std::string& query, const Schema& columns);

// The database drops them when their transaction ends.
class WorkTables {
 public:
  explicit WorkTables(Session& session) : session_(session) {}

  // Any step but a write.
  void run(const Table& table, const WorkStep& step, const BatchVisitor& visit);

 private:
  void load(const WorkStep& step);
  void copy(const Table& table, const WorkStep& step);

  Session& session_;
  std::map<std::string, std::unique_ptr<Loader>> loaders_;
};

}  // namespace weir::sql
