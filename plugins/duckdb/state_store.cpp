#include "plugins/duckdb/state_store.hpp"

#include <weir/builder.hpp>

#include <format>

namespace weir::duckdb {

using duck::literal;

StateStore::StateStore(File& file, const std::string& schema, const std::string& pipeline)
    : file_(file),
      state_(file.table(schema, "_weir_state")),
      entries_(file.table(schema, "_weir_entries")),
      pipeline_(literal(pipeline)) {}

void StateStore::create() {
  if (file_.has(state_) && file_.has(entries_)) return;
  file_.execute(std::format(
      "BEGIN; CREATE TABLE IF NOT EXISTS {} (pipeline VARCHAR, scope VARCHAR, generation BIGINT, document "
      "VARCHAR); "
      "CREATE TABLE IF NOT EXISTS {} (pipeline VARCHAR, scope VARCHAR, key VARCHAR, value VARCHAR); COMMIT",
      state_.sql(), entries_.sql()));
}

std::string StateStore::rows_of(const std::string& scope) const {
  return std::format("pipeline = {} AND scope = {}", pipeline_, literal(scope));
}

std::vector<Scope> StateStore::scopes(const std::optional<std::string>& name) {
  std::vector<Scope> found;
  if (!file_.has(state_)) return found;
  const std::string where = name ? rows_of(*name) : "pipeline = " + pipeline_;
  for (const auto& row :
       file_.rows(std::format("SELECT scope, generation, document FROM {} WHERE {}", state_.sql(), where))) {
    found.push_back(
        {.name = row[0], .generation = parse_number<int64_t>(row[1]).value_or(0), .document = row[2]});
  }
  return found;
}

void StateStore::entries(const std::string& scope, const EntryVisitor& visit) {
  for (const auto& row :
       file_.rows(std::format("SELECT key, value FROM {} WHERE {}", entries_.sql(), rows_of(scope)))) {
    visit(row[0].c_str(), row[1].c_str());
  }
}

void StateStore::store(const Scope& scope) {
  const std::string own = rows_of(scope.name);
  if (file_.number(std::format("SELECT max(generation) FROM {} WHERE {}", state_.sql(), own)) !=
      scope.generation)
    throw stale_state_error();
  if (!scope.document) {
    file_.execute(std::format("DELETE FROM {} WHERE {}", state_.sql(), own));
  } else if (scope.generation == 0) {
    file_.execute(std::format("INSERT INTO {} VALUES ({}, {}, 1, {})", state_.sql(), pipeline_,
                              literal(scope.name), literal(*scope.document)));
  } else {
    file_.execute(std::format("UPDATE {} SET generation = generation + 1, document = {} WHERE {}",
                              state_.sql(), literal(*scope.document), own));
  }
  // A new scope may find entries whose state was deleted by hand.
  if (!scope.document || scope.clear_entries || scope.generation == 0)
    file_.execute(std::format("DELETE FROM {} WHERE {}", entries_.sql(), own));
  if (scope.document && !scope.entries.empty()) store_entries(scope);
}

void StateStore::store_entries(const Scope& scope) {
  const Schema columns{{"key", Kind::text}, {"value", Kind::text}};
  auto changes = duck::fill(file_, "_weir_entry_changes", columns);
  BatchBuilder rows(columns);
  for (const auto& [key, value] : scope.entries) {
    rows.append_row({key, value});
    if (rows.full()) changes.add(rows.finish());
  }
  changes.add(rows.finish());
  changes.finish();
  file_.execute(std::format("DELETE FROM {} WHERE {} AND key IN (SELECT key FROM temp._weir_entry_changes)",
                            entries_.sql(), rows_of(scope.name)));
  file_.execute(std::format(
      "INSERT INTO {} SELECT {}, {}, key, value FROM temp._weir_entry_changes WHERE value IS NOT NULL",
      entries_.sql(), pipeline_, literal(scope.name)));
}

}  // namespace weir::duckdb
