// Writes Iceberg tables through a Trino cluster, which does the merging.
#pragma once

#include <weir/target.hpp>

#include "plugins/lib/commit_log/change_sets.hpp"
#include "plugins/trino/table_writer.hpp"

namespace weir::trino {

class TrinoTarget : public Target {
 public:
  static About about();
  static void validate(const Json& options);
  explicit TrinoTarget(const Setup& setup);

  const TargetInfo& info() override { return info_; }
  Schema map_types(const Schema& columns) override;
  std::optional<Schema> describe(const Table& table) override;
  std::vector<Scope> load_scopes(const std::optional<std::string>& name) override;
  void load_entries(const std::string& scope, const EntryVisitor& visit) override {
    change_sets_.entries(scope, visit);
  }

  void set_up(const std::vector<std::string>& schemas) override;
  void begin() override {}
  void prepare(const Table& table, const Schema& columns) override {
    writer(table).prepare(columns, table.flags);
  }
  void write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch) override {
    writer(table).write(operation, columns, batch);
  }
  TableCounts commit(const std::vector<Scope>& scopes) override;
  void abort() override;

  RowCount count_rows(const Table& table, const Json& where, const std::string& summed);
  bool has_rows(const Table& table);
  void scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
            const BatchVisitor& visit);
  void drop(const Table& table) { drops_.push_back(name_of(table)); }
  Chores maintain(const Table& table);
  void execute(const std::string& statement);

 private:
  std::string name_of(const Table& table) const { return cluster_.name_of(table.schema_name, table.name); }
  TableWriter& writer(const Table& table);

  TargetInfo info_{.names = WEIR_NAMES_LOWER_CASE,
                   .max_name_bytes = 255,
                   .caveat =
                       "On Trino each table changes by a statement of its own, after the commit is stored. "
                       "After a failure, some may be a commit behind until the next run, which finishes it "
                       "from the staged files, each statement once.",
                   .commit_every_ms = 60'000};
  Cluster cluster_;
  bool read_only_;
  std::string control_schema_;
  StagingArea staging_;
  files::ChangeSets change_sets_;
  std::map<Table, TableWriter> writers_;
  std::vector<std::string> drops_;
};

}  // namespace weir::trino
