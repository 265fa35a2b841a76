// What PostgreSQL can tell a watermark.
#pragma once

#include "plugins/lib/postgres_sql/session.hpp"
#include "plugins/lib/sql_client/open_transactions.hpp"

namespace weir::postgres_sql {

// `table` is spelt as in SQL, and is empty for a query.
class Facts {
 public:
  explicit Facts(Session& session) : session_(session) {}

  // See WEIR_SELECTION_FACTS. It must be called outside a transaction.
  Json of(const std::string& table);
  // See WEIR_META_REVISION.
  void mark_revisions(Schema& columns, const std::string& table);

 private:
  OpenTransactions::Names list_open();

  Session& session_;
  OpenTransactions open_;
};

}  // namespace weir::postgres_sql
