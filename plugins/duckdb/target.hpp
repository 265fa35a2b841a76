// Writes tables of a DuckDB file, with the pipeline's state in the same transaction.
#pragma once

#include <weir/target.hpp>

#include "plugins/duckdb/details.hpp"
#include "plugins/duckdb/state_tables.hpp"
#include "plugins/duckdb/table_writer.hpp"
#include "plugins/duckdb/work_tables.hpp"

namespace weir::duckdb {

class DuckdbTarget : public Target {
 public:
  static About about();
  explicit DuckdbTarget(const Setup& setup);

  const TargetInfo& info() override { return info_; }
  Schema map_types(const Schema& columns) override;
  std::optional<Schema> describe(const Table& table) override { return file_.columns_of(file_.table(table)); }
  std::vector<Scope> load_scopes(const std::optional<std::string>& name) override {
    return state_.scopes(name);
  }
  void load_entries(const std::string& scope, const EntryVisitor& visit) override {
    state_.entries(scope, visit);
  }

  void set_up(const std::vector<std::string>& schemas) override;
  void begin() override { file_.begin(); }
  void prepare(const Table& table, const Schema& columns) override;
  void write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch) override {
    writer(table).write(operation, columns, batch);
  }
  TableCounts commit(const std::vector<Scope>& scopes) override;
  void abort() override;
  void cancel() noexcept override { file_.cancel(); }

  void scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
            const BatchVisitor& visit);
  RowCount count_rows(const Table& table, const Json& where, const std::string& summed);
  bool has_rows(const Table& table);
  static bool can_work(const Table& /*table*/) { return true; }
  void work(const Table& table, const WorkStep& step, const BatchVisitor& visit);
  void make_latest_view(const Table& view, const Table& table, const std::string& column);
  void drop(const Table& table);
  void set_details(const Table& table, const Json& details, const Json& former) {
    duckdb::set_details(file_, context_, table, details, former);
  }
  void execute(const std::string& statement) {
    file_.expect_users_sql();
    file_.execute(statement);
  }

 private:
  TableWriter& writer(const Table& table);
  void checkpoint_if_due();

  Context context_;
  static constexpr const char* default_schema = "main";
  TargetInfo info_{default_schema, WEIR_NAMES_CASELESS, 0};
  File file_;
  std::string control_schema_;
  StateTables state_;
  std::map<Table, TableWriter> writers_;
  WorkTables work_{file_, context_};
};

}  // namespace weir::duckdb
