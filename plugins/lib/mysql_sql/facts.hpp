// What MySQL and MariaDB can tell a watermark.
#pragma once

#include <weir/json.hpp>

#include "plugins/lib/mysql_sql/session.hpp"
#include "plugins/lib/sql_client/open_transactions.hpp"

namespace weir::mysql_sql {

class Facts {
 public:
  explicit Facts(Session& session) : session_(session) {}

  // See WEIR_SELECTION_FACTS. It must be called outside a transaction.
  Json of(const Column& column);
  // See WEIR_META_REVISION.
  void mark_revisions(Schema& columns, const std::string& database, const std::string& table);

 private:
  Session& session_;
  OpenTransactions open_;
};

}  // namespace weir::mysql_sql
