#include "tools/conformance/open_target.hpp"

namespace weir::conformance {

OpenTarget::OpenTarget(Subject& subject, const std::string& as_pipeline)
    : subject_(subject), target_(subject.open<core::TargetHandle>(as_pipeline)) {
  schema_ = core::Naming({}, target_->info(), subject.pipeline()).schema_for("");
  target_->set_up({schema_});
}

Table OpenTarget::table(const std::string& name) const {
  Table table(schema_, subject_.pipeline() + "_" + name);
  table.options = subject_.setting("dataset_options").dump();
  return table;
}

Schema OpenTarget::mapped(const Schema& columns) {
  const Schema stored = target_->map_types(columns);
  Schema result = columns;
  for (size_t i = 0; i < result.size(); ++i) result[i].type = stored[i].type;
  return result;
}

void OpenTarget::append(const Table& table, const Schema& columns, const Rows& rows) {
  const Schema stored = mapped(columns);
  target_->prepare(table, stored);
  target_->write(table, WEIR_WRITE_APPEND, stored, batch_of(stored, rows));
}

Rows OpenTarget::stored(const Table& table) {
  skip_unless(can_scan() || subject_.has("read_back"),
              "it cannot scan, and --config has no 'read_back' command");
  const auto columns = target_->describe(table);
  if (!columns) return {};
  if (subject_.has("read_back")) return subject_.read_back(table.schema_name, table.name, *columns);
  std::vector<Batch> batches;
  target_->scan(table, *columns, std::nullopt, [&](const Batch& batch) { batches.push_back(batch); });
  Rows rows;
  for (const Batch& batch : batches) std::ranges::move(rows_of(*columns, batch), std::back_inserter(rows));
  return rows;
}

std::string OpenTarget::document(const std::string& scope) {
  const auto found = target_->load_scopes(scope);
  return found.empty() ? "" : found.front().document.value_or("");
}

Scope OpenTarget::next(const std::string& scope, const std::string& document) {
  const auto found = target_->load_scopes(scope);
  return {scope, found.empty() ? 0 : found.front().generation, document};
}

Schema plain_columns() { return {{"id", Kind::int64, 1}, {"v", Kind::text}}; }

Rows plain_rows(int first, int count, const std::string& text) {
  Rows rows;
  for (int id = first; id < first + count; ++id) {
    rows.push_back({{"id", std::to_string(id)}});
    if (id % 3 != 0) rows.back()["v"] = text + std::to_string(id);
  }
  return rows;
}

}  // namespace weir::conformance
