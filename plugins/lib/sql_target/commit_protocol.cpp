#include "plugins/lib/sql_target/commit_protocol.hpp"

#include "plugins/lib/sql_target/definition.hpp"

namespace weir::sql {
namespace {

// For databases that can undo DDL, such as PostgreSQL. One transaction stores the state, runs the DDL,
// applies the writes and builds the indexes, so a kill at any point leaves all of them or none. The state
// comes first so that an overlapping run waits for its lock, and then fails before doing more.
class Transactional : public CommitProtocol {
 public:
  using CommitProtocol::CommitProtocol;

  TableCounts commit(Transaction& transaction, const std::vector<Scope>& scopes) override {
    transaction.begin();
    transaction.store_state(scopes);
    transaction.run_ddl();
    TableCounts counts = transaction.apply_writes();
    transaction.build_indexes();
    transaction.commit(counts);
    return counts;
  }

  bool is_unclaimed(const Table& /*table*/) override { return false; }
};

// For databases in which DDL commits by itself, such as MariaDB.
// 1. The DDL runs. A kill leaves some tables dropped or altered, which is safe to repeat, and new ones empty
//    and marked as unclaimed.
// 2. One transaction stores the state, removes the marks and applies the writes. A kill leaves all or none.
// 3. Tidying up indexes the older tables. After a kill, the next commit that prepares the table does so.
class DdlCommits : public CommitProtocol {
 public:
  using CommitProtocol::CommitProtocol;

  TableCounts commit(Transaction& transaction, const std::vector<Scope>& scopes) override {
    // A drop cannot be undone, so a run that will be refused must not get that far.
    if (transaction.drops_tables()) transaction.check_generations(scopes);
    transaction.run_ddl([&](const Table& table) { return !claimed_columns(table); });
    transaction.begin();
    transaction.store_state(scopes);
    TableCounts counts = transaction.apply_writes();
    transaction.commit(counts);
    return counts;
  }

  // A failed commit leaves no rows. So a marked table that has some was made by someone else.
  bool is_unclaimed(const Table& table) override {
    if (!state_.is_marked(table)) return false;
    const std::string count = "SELECT COUNT(*) FROM " + session_.dialect().name_of(table);
    return is_view(session_, table) || session_.rows(count, {}).at(0).at(0) == "0";
  }
};

// For databases in which every statement commits by itself, such as Databricks.
// 1. The generations are checked, since nothing can be undone.
// 2. The DDL runs. A kill leaves what it does under DdlCommits.
// 3. The writes are applied. A kill leaves some of them with the old state, so the next run repeats them.
// 4. The state is stored, last so that it is never ahead of the rows. Then the marks are removed.
// A dialect of this kind that says `ddl_commits: false` gets no marks, and its indexes before the state.
class NoTransactions : public CommitProtocol {
 public:
  using CommitProtocol::CommitProtocol;

  TableCounts commit(Transaction& transaction, const std::vector<Scope>& scopes) override {
    transaction.check_generations(scopes);
    transaction.run_ddl([&](const Table& table) { return uses_marks() && !claimed_columns(table); });
    TableCounts counts = transaction.apply_writes();
    if (!uses_marks()) transaction.build_indexes();
    transaction.store_state(scopes);
    transaction.commit(counts);
    return counts;
  }

  bool is_unclaimed(const Table& table) override { return uses_marks() && state_.is_marked(table); }

 private:
  bool uses_marks() const { return session_.dialect().is("ddl_commits"); }
};

}  // namespace

std::unique_ptr<CommitProtocol> CommitProtocol::choose(Session& session, StateTables& state) {
  if (!session.dialect().has("begin")) return std::make_unique<NoTransactions>(session, state);
  if (session.dialect().is("ddl_commits")) return std::make_unique<DdlCommits>(session, state);
  return std::make_unique<Transactional>(session, state);
}

std::optional<Schema> CommitProtocol::claimed_columns(const Table& table) {
  Schema columns = stored_columns(session_, table);
  if (columns.empty() || is_unclaimed(table)) return std::nullopt;
  return columns;
}

}  // namespace weir::sql
