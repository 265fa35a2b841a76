#include "core/engine/control_tables.hpp"

namespace weir::core {
namespace {

Column pipeline_column() { return {"pipeline", Kind::text}; }

}  // namespace

const ControlTable& runs_table() {
  static const ControlTable table{"_weir_runs",
                                  {pipeline_column(),
                                   {"run", Kind::text},
                                   {"started_at", Kind::instant},
                                   {"finished_at", Kind::instant},
                                   {"status", Kind::text},
                                   {"rows", Kind::int64},
                                   {"bytes", Kind::int64},
                                   {"inserted", Kind::int64},
                                   {"updated", Kind::int64},
                                   {"deleted", Kind::int64},
                                   {"rejected", Kind::int64},
                                   {"error", Kind::text},
                                   {"datasets", Kind::json}}};
  return table;
}

const ControlTable& rejects_table() {
  static const ControlTable table{"_weir_rejects",
                                  {pipeline_column(),
                                   {"dataset", Kind::text},
                                   {"source", Kind::text},
                                   {"rejected_at", Kind::instant},
                                   {"place", Kind::text},
                                   {"reason", Kind::text},
                                   {"record", Kind::text}}};
  return table;
}

const ControlTable& schema_changes_table() {
  static const ControlTable table{"_weir_schema_changes",
                                  {pipeline_column(),
                                   {"dataset", Kind::text},
                                   {"source", Kind::text},
                                   {"changed_at", Kind::instant},
                                   {"column_name", Kind::text},
                                   {"change", Kind::text},
                                   {"detail", Kind::text}}};
  return table;
}

const ControlTable& statements_table() {
  static const ControlTable table{"_weir_statements",
                                  {pipeline_column(),
                                   {"run", Kind::text},
                                   {"dataset", Kind::text},
                                   {"ended_at", Kind::instant},
                                   {"seconds", Kind::float64},
                                   {"statement", Kind::text}}};
  return table;
}

std::vector<const ControlTable*> all_control_tables() {
  return {&runs_table(), &rejects_table(), &schema_changes_table(), &statements_table()};
}

void create_control_tables(Session& session, TargetHandle& target) {
  auto missing = all_control_tables();
  if (!session.environment().logs_statements()) std::erase(missing, &statements_table());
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
  row.reserve(values.size());
  for (const auto& value : values)
    row.push_back(value.empty() ? std::nullopt : std::optional(printable(value)));
  rows_.append_row(row);
}

void ControlRows::write_to(TargetHandle& target, const Naming& naming) {
  if (!empty()) target.write(table_.in(naming), WEIR_WRITE_APPEND, table_.columns, rows_.finish());
}

Match rows_of_pipeline(const std::string& pipeline) {
  return {{pipeline_column()}, {1, {repeated(Kind::text, pipeline, 1)}}};
}

}  // namespace weir::core
