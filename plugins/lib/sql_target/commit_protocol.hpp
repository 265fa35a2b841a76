// The order of a commit's steps, which depends on what the database can undo.
#pragma once

#include "plugins/lib/sql_target/transaction.hpp"

namespace weir::sql {

class CommitProtocol {
 public:
  // The one that the dialect's `begin` and `ddl_commits` call for.
  static std::unique_ptr<CommitProtocol> choose(Session& session, StateTables& state);

  CommitProtocol(Session& session, StateTables& state) : session_(session), state_(state) {}
  CommitProtocol(const CommitProtocol&) = delete;
  CommitProtocol& operator=(const CommitProtocol&) = delete;
  virtual ~CommitProtocol() = default;

  // The transaction has finished loading, and is tidied up afterwards.
  virtual TableCounts commit(Transaction& transaction, const std::vector<Scope>& scopes) = 0;
  // Nothing if the table is missing, or was made by a commit that then failed.
  std::optional<Schema> claimed_columns(const Table& table);

 protected:
  virtual bool is_unclaimed(const Table& table) = 0;

  Session& session_;
  StateTables& state_;
};

}  // namespace weir::sql
