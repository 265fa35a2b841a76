#include "plugins/lib/sql_target/work_tables.hpp"

#include <format>

#include "plugins/lib/columns/names.hpp"
#include "plugins/lib/sql_target/definition.hpp"
#include "plugins/lib/sql_target/staging_table.hpp"

namespace weir::sql {

std::string typed_query(const Dialect& dialect, const std::string& query, const Schema& columns) {
  const Schema numbered = weir::numbered(columns);
  const std::string values = join(numbered, ", ", [&](const Column& column) {
    return std::format("CAST({0} AS {1}) AS {0}", dialect.quoted(column.name), dialect.native_of(column));
  });
  return std::format("SELECT {} FROM ({}) AS q ({})", values, query, dialect.name_list(numbered));
}

void WorkTables::run(const Table& table, const WorkStep& step, const BatchVisitor& visit) {
  if (step.kind == WEIR_WORK_LOAD) return load(step);
  for (const auto& [name, loader] : loaders_) loader->finish();
  if (step.kind == WEIR_WORK_COPY) return copy(table, step);
  session_.plan_joins(Joins::by_hash);
  if (step.kind == WEIR_WORK_DEFINE) {
    session_.run("define_work_table", {{"stage", step.name}, {"query", step.query}});
  } else {
    session_.read(typed_query(session_.dialect(), step.query, step.columns), step.columns, visit);
  }
}

void WorkTables::load(const WorkStep& step) {
  const Dialect& dialect = session_.dialect();
  std::unique_ptr<Loader>& loader = loaders_[step.name];
  if (!loader) {
    const std::string definitions = join(step.columns, ", ", [&](const Column& column) {
      return dialect.quoted(column.name) + " " + dialect.native_of(column);
    });
    session_.run("create_work_table", {{"stage", step.name}, {"definitions", definitions}});
    loader = session_.loader({step.name, step.columns, {}, step.columns});
  }
  loader->add(step.batch);
}

void WorkTables::copy(const Table& table, const WorkStep& step) {
  const Dialect& dialect = session_.dialect();
  const Schema stored = stored_columns(session_, table);
  const StagingTable wanted(session_, table, step.match_columns, step.query, 0);
  Values values = wanted.values_for(stored, "t");
  values["stage_columns"] = dialect.name_list(numbered(step.match_columns));
  values["stored_values"] = join(step.columns, ", ", [&](const Column& column) {
    const std::string value = "t." + dialect.quoted(column.name);
    const bool is_plain = stored.named(column.name).meta(WEIR_META_NATIVE) == dialect.native_of(column);
    return column.type.is_text() && !is_plain ? dialect.statement("printed", {{"value", value}}) : value;
  });
  values["column"] = dialect.quoted(step.last_by);
  const bool is_indexed = finds_by_index(index_columns(session_, table), step.match_columns);
  const std::string rows =
      dialect.statement(is_indexed && !step.last_by.empty() ? "last_matches" : "matches", values);
  session_.plan_joins(is_indexed ? Joins::by_index : Joins::by_hash);
  session_.run("define_work_table",
               {{"stage", step.name}, {"query", typed_query(dialect, rows, step.columns)}});
}

}  // namespace weir::sql
