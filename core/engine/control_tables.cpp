#include "core/engine/control_tables.hpp"

namespace weir::core {
namespace {

Column text_column(const char* name) { return {name, Kind::text}; }
Column time_column(const char* name) { return {name, Kind::instant}; }
Column count_column(const char* name) { return {name, Kind::int64}; }

}  // namespace

const ControlTables& control_tables() {
  static const ControlTables tables{
      {"_weir_runs",
       {text_column("pipeline"), text_column("run"), time_column("started_at"), time_column("finished_at"),
        text_column("status"), count_column("rows"), count_column("bytes"), count_column("inserted"),
        count_column("updated"), count_column("deleted"), count_column("rejected"), text_column("error"),
        Column("datasets", Kind::json)}},
      {"_weir_rejects",
       {text_column("pipeline"), text_column("dataset"), text_column("source"), time_column("rejected_at"),
        text_column("place"), text_column("reason"), text_column("record")}},
      {"_weir_schema_changes",
       {text_column("pipeline"), text_column("dataset"), text_column("source"), time_column("changed_at"),
        text_column("column_name"), text_column("change"), text_column("detail")}},
      {"_weir_statements",
       {text_column("pipeline"), text_column("run"), text_column("dataset"), time_column("ended_at"),
        Column("seconds", Kind::float64), text_column("statement")}}};
  return tables;
}

void create_control_tables(Session& session, TargetHandle& target) {
  auto missing = control_tables().all();
  if (!session.environment().logs_statements()) std::erase(missing, &control_tables().statements);
  std::erase_if(missing, [&](const ControlTable* table) {
    return target.describe(table->in(session.naming())).has_value();
  });
  if (missing.empty()) return;
  target.transact({}, [&] {
    for (const ControlTable* table : missing) target.prepare(table->in(session.naming()), table->columns);
  });
}

void ControlRows::add(const std::vector<std::string>& values) {
  std::vector<std::optional<std::string>> row;
  for (const auto& value : values)
    row.push_back(value.empty() ? std::nullopt : std::optional(printable(value)));
  rows_.append_row(row);
}

void ControlRows::write_to(TargetHandle& target, const Naming& naming) {
  if (!empty()) target.write(table_.in(naming), WEIR_WRITE_APPEND, table_.columns, rows_.finish());
}

Match rows_of_pipeline(const std::string& pipeline) {
  return {{text_column("pipeline")}, {1, {repeated(Kind::text, pipeline, 1)}}};
}

}  // namespace weir::core
