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

// All at once, since a group commits a scope for each of its members.
void StateStore::store(const std::vector<Scope>& scopes) {
  if (scopes.empty()) return;
  const auto rows_of_all = [&](const std::vector<std::string>& names) {
    return std::format("pipeline = {} AND scope IN ({})", pipeline_, join(names));
  };
  std::vector<std::string> names;
  std::vector<std::string> without_entries;
  std::vector<std::string> rows;
  for (const Scope& scope : scopes) {
    names.push_back(literal(scope.name));
    // A new scope may find entries whose state was deleted by hand.
    if (!scope.document || scope.clear_entries || scope.generation == 0)
      without_entries.push_back(names.back());
    if (scope.document)
      rows.push_back(std::format("({}, {}, {}, {})", pipeline_, names.back(), scope.generation + 1,
                                 literal(*scope.document)));
  }
  std::map<std::string, int64_t> stored;
  for (const auto& row : file_.rows(std::format("DELETE FROM {} WHERE {} RETURNING scope, generation",
                                                state_.sql(), rows_of_all(names))))
    stored[row[0]] = parse_number<int64_t>(row[1]).value_or(0);
  if (std::ranges::any_of(scopes, [&](const Scope& scope) { return stored[scope.name] != scope.generation; }))
    throw stale_state_error();
  if (!rows.empty()) file_.execute(std::format("INSERT INTO {} VALUES {}", state_.sql(), join(rows)));
  if (!without_entries.empty())
    file_.execute(std::format("DELETE FROM {} WHERE {}", entries_.sql(), rows_of_all(without_entries)));
  for (const Scope& scope : scopes) {
    if (scope.document && !scope.entries.empty()) store_entries(scope);
  }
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
