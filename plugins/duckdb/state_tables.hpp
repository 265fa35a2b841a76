// A pipeline's state in a DuckDB file. Each statement serves all of a commit's scopes, since a group of
// datasets has one for each member.
#pragma once

#include <format>
#include <weir/builder.hpp>

#include "plugins/duckdb/file.hpp"
#include "plugins/lib/state_tables/scope_tables.hpp"

namespace weir::duckdb {

class StateTables : public ScopeTables {
 public:
  StateTables(File& file, const std::string& schema, const std::string& pipeline)
      : ScopeTables(schema), file_(file), pipeline_(duck::literal(pipeline)) {}

  void create() {
    if (exists() && file_.has(file_.table(entries_))) return;
    const Column pipeline("pipeline", Kind::text);
    file_.execute(std::format(
        "BEGIN; CREATE TABLE IF NOT EXISTS {} ({}); CREATE TABLE IF NOT EXISTS {} ({}); COMMIT", sql(scopes_),
        duck::column_definitions(scope_columns({pipeline}), duck::stored_type), sql(entries_),
        duck::column_definitions(entry_columns({pipeline, {"scope", Kind::text}}), duck::stored_type)));
  }

  void store_entries(const Scope& scope) {
    if (!scope.document || scope.entries.empty()) return;
    auto changes = duck::fill(file_, "_weir_entry_changes", entry_columns());
    BatchBuilder rows(entry_columns());
    for (const auto& [key, value] : scope.entries) {
      rows.append_row({key, value});
      if (rows.full()) changes.add(rows.finish());
    }
    changes.add(rows.finish());
    changes.finish();
    file_.execute(std::format("DELETE FROM {} AND key IN (SELECT key FROM temp._weir_entry_changes)",
                              rows_of(entries_, {scope.name})));
    file_.execute(std::format(
        "INSERT INTO {} SELECT {}, {}, key, value FROM temp._weir_entry_changes WHERE value IS NOT NULL",
        sql(entries_), pipeline_, duck::literal(scope.name)));
  }

 private:
  std::string sql(const Table& table) const { return file_.table(table).sql(); }

  std::string rows_of(const Table& table) const { return sql(table) + " WHERE pipeline = " + pipeline_; }
  std::string rows_of(const Table& table, const std::vector<std::string>& names) const {
    return rows_of(table) + " AND scope IN (" + join(names, ", ", duck::literal) + ")";
  }

  bool exists() override { return exists_ = exists_ || file_.has(file_.table(scopes_)); }

  Rows select(const Table& table, const Schema& columns, const std::optional<std::string>& scope) override {
    return file_.rows("SELECT " + duck::name_list(columns) + " FROM " +
                      (scope ? rows_of(table, {*scope}) : rows_of(table)));
  }

  bool advance(const std::vector<Scope>& all) override {
    std::vector<std::string> names;
    std::vector<std::string> rows;
    for (const Scope& scope : all) {
      names.push_back(scope.name);
      if (scope.document)
        rows.push_back(std::format("({}, {}, {}, {})", pipeline_, duck::literal(scope.name),
                                   scope.generation + 1, duck::literal(*scope.document)));
    }
    std::map<std::string, int64_t> stored;
    for (const auto& row :
         file_.rows("DELETE FROM " + rows_of(scopes_, names) + " RETURNING scope, generation"))
      stored[row[0]] = parse_number<int64_t>(row[1]).value_or(0);
    if (std::ranges::any_of(all, [&](const Scope& scope) { return stored[scope.name] != scope.generation; }))
      return false;
    if (!rows.empty()) file_.execute("INSERT INTO " + sql(scopes_) + " VALUES " + join(rows));
    return true;
  }

  void clear_entries(const std::vector<std::string>& names) override {
    file_.execute("DELETE FROM " + rows_of(entries_, names));
  }

  File& file_;
  bool exists_ = false;
  std::string pipeline_;  // As a literal.
};

}  // namespace weir::duckdb
