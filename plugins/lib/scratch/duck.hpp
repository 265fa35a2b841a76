// DuckDB through its ADBC driver, with the failures that it keeps quiet about made loud.
#pragma once

#include <weir/context.hpp>

#include <atomic>
#include <mutex>
#include <shared_mutex>

#include "plugins/lib/scratch/duck_room.hpp"
#include "plugins/lib/scratch/sql_text.hpp"
#include "plugins/lib/scratch/tally.hpp"

namespace weir::duck {

using Options = std::map<std::string, std::string>;

// These give wrong results in DuckDB 1.5.1, with no error.
inline constexpr const char* unsound_optimizers = "common_subplan,top_n_window_elimination,window_self_join";
// So do join filters, now and then: a scan under a grouping can use one before it is filled, and so lose its rows.
// A `Database` has all these off, unless its options say otherwise.
inline std::string disabled_optimizers() { return std::string(unsound_optimizers) + ",join_filter_pushdown"; }

class Database {
 public:
  // Spills to the run's temporary folder past the memory that the host grants. An empty path is in memory.
  Database(const std::string& path, const Context& context, const Options& options = {});
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

 private:
  friend class Connection;
  struct Handle;
  void apply_allowance();

  Room room_;
  std::atomic<bool> has_own_optimizers_;
  // DuckDB plans a statement without a lock on the list of optimizers, and crashes if that changes meanwhile.
  std::shared_mutex planning_;
  std::unique_ptr<Handle> handle_;
};

// Without a schema, a temporary table of the connection.
struct TableName {
  std::string catalog;
  std::string schema;
  std::string table;

  std::string sql() const {
    return (schema.empty() ? "temp.main" : name(catalog) + "." + name(schema)) + "." + name(table);
  }
};

// Its time zone is UTC.
class Connection {
 public:
  Connection(std::shared_ptr<Database> database, Context context);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Returns the number of rows changed.
  int64_t execute(const std::string& statement);
  // Streams the result, which must have the types of `columns`, or text for an extended one. `visit` must not use
  // this connection.
  void query(const std::string& statement, const Schema& columns, const BatchVisitor& visit);
  // For small results: text forms, with "" for NULL.
  std::vector<std::vector<std::string>> rows(const std::string& statement);
  int64_t number(const std::string& statement);
  int64_t count(const std::string& from) { return number("SELECT count(*) FROM " + from); }
  // The two as text. `summed` is a column's name, or "".
  std::vector<std::string> count_and_sum(const std::string& from, const std::string& summed) {
    return rows("SELECT count(*), " + (summed.empty() ? "0" : "sum(" + name(summed) + ")::VARCHAR") +
                " FROM " + from)
        .at(0);
  }
  // The columns of a table or a query in brackets. See column_of_native.
  Schema describe(const std::string& relation, bool plain = false);

  // Makes or replaces a temporary table.
  void create(const std::string& table, const Schema& columns);
  void create_as(const std::string& table, const std::string& select);
  // Matches columns by position. Use an Appender, which checks that the rows arrived.
  void ingest(const TableName& table, const Schema& columns, std::vector<Batch> batches);

  // Before a query, view or hook that a user wrote: puts `disabled_optimizers` in place of the database's own
  // choice, for all its connections and until it is closed.
  void expect_users_sql();

  // See Room::fit.
  void make_room_for(size_t columns, size_t rows, size_t bytes);
  // Throws why an ingest has failed, which DuckDB does not say.
  [[noreturn]] void fail_ingest();

  void cancel() noexcept;
  // Works after a cancel too.
  void roll_back();

 private:
  struct Handle;
  int64_t run(const std::string& statement, const std::function<void(const Schema&)>& on_schema,
              const BatchVisitor& visit);

  int64_t run_once(const std::string& statement, const std::function<void(const Schema&)>& on_schema,
                   const BatchVisitor& visit);
  // Throws unless the database has grown.
  void grow_after(const Error& error);

  std::shared_ptr<Database> database_;
  bool in_transaction_ = false;
  Context context_;
  std::unique_ptr<Handle> handle_;
};

// Gathers batches into few large ingests.
class Appender {
 public:
  // Unless the table holds the extended types `natively`, it gets their text forms.
  Appender(Connection& connection, TableName table, Schema columns, bool natively = true);

  void add(const Batch& batch);
  // Afterwards the table has all that was added, and may be changed by other means.
  void finish();
  int64_t rows() const { return rows_; }
  const Schema& columns() const { return columns_; }

 private:
  void flush();

  Connection& connection_;
  TableName table_;
  Schema columns_;
  bool natively_;
  std::vector<Batch> held_;
  Tally<Appender> held_bytes_;
  int64_t rows_ = 0;
  size_t bytes_ = 0;
  std::optional<int64_t> expected_count_;
};

// Makes or replaces a temporary table, to be filled through the result.
Appender fill(Connection& connection, const std::string& table, const Schema& columns);
// The same, for a table that users' SQL sees. Its types must be ones that DuckDB has.
Appender fill_natively(Connection& connection, const std::string& table, const Schema& columns);

// A connection to the process's one scratch database, opened on first use. Its temporary tables are its own.
class Scratch {
 public:
  explicit Scratch(Context context) : context_(std::move(context)) {}

  Connection& operator*();
  Connection* operator->() { return &**this; }
  void cancel() noexcept;
  // Copies its tables into Parquet files in the run's temporary folder.
  void keep_tables(const std::string& prefix);
  // No reference to the connection may be left.
  void drop_tables();

 private:
  Context context_;
  std::shared_ptr<Database> database_;
  std::mutex mutex_;  // Only `cancel` comes from another thread.
  std::unique_ptr<Connection> connection_;
};

}  // namespace weir::duck
