// What MariaDB and MySQL can tell a watermark.
#pragma once

#include "plugins/lib/sql_client/open_transactions.hpp"
#include "plugins/odbc/driver.hpp"

namespace weir::odbc {

class MariadbFacts {
 public:
  explicit MariadbFacts(Connection& connection) : connection_(connection) {}

  // See WEIR_SELECTION_FACTS. `column` is the watermark.
  Json of(const Column& column);
  // See WEIR_META_REVISION.
  void mark_revisions(const Relation& table, Schema& columns);

 private:
  // Nothing if the server refuses, for want of a privilege or of the table.
  std::optional<Rows> ask_if_allowed(const std::string& statement);
  std::optional<OpenTransactions::Names> list_open(std::chrono::microseconds most_age);
  std::optional<std::string> start_time(bool is_mariadb);

  Connection& connection_;
  OpenTransactions open_;
};

}  // namespace weir::odbc
