// Writes each table as a folder of files, with a manifest of those that are committed.
#pragma once

#include <weir/target.hpp>

#include <list>
#include <set>

#include "plugins/files/table_folder.hpp"

namespace weir::files {

class FilesTarget : public Target {
 public:
  static About about();
  static void validate(const Json& options);
  explicit FilesTarget(const Setup& setup);

  const TargetInfo& info() override { return info_; }
  Schema map_types(const Schema& columns) override;
  std::optional<Schema> describe(const Table& table) override;
  std::vector<Scope> load_scopes(const std::optional<std::string>& name) override {
    return sets_.scopes(name);
  }
  void load_entries(const std::string& scope, const EntryVisitor& visit) override {
    sets_.entries(scope, visit);
  }
  void begin() override {}
  void prepare(const Table& table, const Schema& columns) override;
  void write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch) override;
  TableCounts commit(const std::vector<Scope>& scopes) override;
  void abort() override;

  void scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
            const BatchVisitor& visit) {
    folder_of(table).scan(columns, match, visit);
  }
  RowCount count_rows(const Table& table, const Json& where, const std::string& summed) {
    return folder_of(table).count(where, summed);
  }
  void drop(const Table& table) { draft_of(table).drops = true; }
  Chores maintain(const Table& table);

 private:
  // What the transaction does to one table.
  struct Draft {
    std::optional<TableManifest> base;
    Schema columns;
    bool clears = false;
    bool drops = false;
    std::list<FileSet> sets;  // A new one whenever the columns change.
  };

  TableFolder folder_of(const Table& table) const { return {*store_, url_, table, context_}; }
  Draft& draft_of(const Table& table);
  FileSetSpec spec_for(const Table& table) const;
  FileSet& set_for(const Table& table, const Schema& columns);
  FileSetSpec next_spec(const Table& table, const Draft& draft, const Schema& columns) const;
  void give_last_types(const Table& table, Draft& draft);
  Json change_of(const Table& table, Draft& draft);

  Context context_;
  Json options_;
  TargetInfo info_;
  std::string url_;
  std::unique_ptr<Store> store_;
  ChangeSets sets_;
  std::map<Table, Draft> drafts_;
  std::set<Table> swept_;
};

}  // namespace weir::files
