#include "plugins/lib/sql_target/state_tables.hpp"

#include <format>
#include <weir/builder.hpp>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/sql_target/definition.hpp"

namespace weir::sql {
namespace {

Schema state_columns() {
  return {{"id", Kind::text, 1},
          {"pipeline", Kind::text},
          {"scope", Kind::text},
          {"generation", Kind::int64},
          {"document", Kind::text}};
}

Schema entry_columns() {
  return {{"id", Kind::text, 1}, {"key_id", Kind::text, 2}, {"key", Kind::text}, {"value", Kind::text}};
}

std::string hex_hash(std::string_view text) {
  const RowHash hash = hash_text(text);
  return std::format("{:016x}{:016x}", hash[0], hash[1]);
}

}  // namespace

StateTables::StateTables(Session& session, const std::string& schema, std::string pipeline)
    : session_(session),
      state_(schema, "_weir_state"),
      entries_(schema, "_weir_entries"),
      pipeline_(std::move(pipeline)) {
  const Dialect& dialect = session.dialect();
  names_ = {{"state", dialect.name_of(state_)}, {"entries", dialect.name_of(entries_)}};
  for (const Schema& columns : {state_columns(), entry_columns()}) {
    for (const Column& column : columns) names_[column.name] = dialect.quoted(column.name);
  }
  for (size_t number = 1; number <= 5; ++number) names_[std::to_string(number)] = session.placeholder(number);
}

std::string StateTables::spelt(const std::string& statement) const { return filled(statement, names_); }

std::string StateTables::id_of(const Json& name) const {
  return hex_hash(Json::array({pipeline_, name}).dump());
}

bool StateTables::exists() { return exists_ = exists_ || !stored_columns(session_, state_).empty(); }

void StateTables::create() {
  for (const auto& [table, columns] : {std::pair{entries_, entry_columns()}, {state_, state_columns()}}) {
    if (stored_columns(session_, table).empty())
      create_table(session_, table, with_native_types(session_.dialect(), {}, columns));
    ensure_index(session_, table, columns.key());
  }
}

std::vector<Scope> StateTables::scopes(const std::optional<std::string>& name) {
  std::vector<Scope> found;
  if (!exists()) return found;
  const std::string select =
      "SELECT {scope}, {generation}, {document} FROM {state} WHERE {generation} > 0 AND ";
  for (const auto& row : session_.rows(spelt(select + (name ? "{id} = {1}" : "{pipeline} = {1}")),
                                       {name ? id_of(Json(*name)) : pipeline_}))
    found.push_back(
        {.name = row[0], .generation = parse_number<int64_t>(row[1]).value_or(0), .document = row[2]});
  return found;
}

void StateTables::entries(const std::string& scope, const EntryVisitor& visit) {
  for (const auto& row :
       session_.rows(spelt("SELECT {key}, {value} FROM {entries} WHERE {id} = {1}"), {id_of(Json(scope))}))
    visit(row[0].c_str(), row[1].c_str());
}

void StateTables::stage_entries(const Scope& scope, TableWriter& work) const {
  const Schema columns = entry_columns();
  const std::string id = id_of(Json(scope.name));
  BatchBuilder put(columns);
  BatchBuilder gone(columns.key());
  for (const auto& [key, value] : scope.entries) {
    if (value) {
      put.append_row({id, hex_hash(key), key, value});
    } else {
      gone.append_row({id, hex_hash(key)});
    }
  }
  if (gone.rows() > 0) work.write(WEIR_WRITE_DELETE, columns.key(), gone.finish());
  if (put.rows() > 0) work.write(WEIR_WRITE_UPSERT, columns, put.finish());
}

int64_t StateTables::insert(const std::string& id, const std::string& scope, int generation,
                            const std::string& document) try {
  return session_.execute(
      spelt(
          "INSERT INTO {state} ({id}, {pipeline}, {scope}, {generation}, {document}) SELECT {1}, {2}, {3}, " +
          std::to_string(generation) +
          ", {4} FROM (SELECT COUNT(*) AS n FROM {state} WHERE {id} = {5}) AS present WHERE n = 0"),
      {id, pipeline_, scope, document, id});
} catch (const Error& error) {
  // The key refuses a row that a rival has committed meanwhile.
  if (error.status() != WEIR_DATA) throw;
  return 0;
}

void StateTables::check_generation(const Scope& scope) {
  const auto stored = scopes(scope.name);
  if ((stored.empty() ? 0 : stored.front().generation) != scope.generation) throw stale_state_error();
}

void StateTables::store(const Scope& scope) {
  const std::string id = id_of(Json(scope.name));
  const std::string as_loaded = " AND {generation} = " + std::to_string(scope.generation);
  int64_t changed = 1;
  if (scope.generation > 0 && scope.document) {
    changed = session_.execute(
        spelt("UPDATE {state} SET {generation} = {generation} + 1, {document} = {1} WHERE {id} = {2}" +
              as_loaded),
        {*scope.document, id});
  } else if (scope.generation > 0) {
    changed = session_.execute(spelt("DELETE FROM {state} WHERE {id} = {1}" + as_loaded), {id});
  } else if (scope.document) {
    changed = insert(id, scope.name, 1, *scope.document);
  } else {
    check_generation(scope);
  }
  if (changed != 1) throw stale_state_error();
  // A new scope may find entries whose state was deleted by hand.
  if (!scope.document || scope.clear_entries || scope.generation == 0)
    session_.execute(spelt("DELETE FROM {entries} WHERE {id} = {1}"), {id});
}

void StateTables::mark_unclaimed(const Table& table) {
  insert(id_of(table), table.full_name(), 0, "unclaimed");
}

void StateTables::unmark(const Table& table) {
  session_.execute(spelt("DELETE FROM {state} WHERE {id} = {1}"), {id_of(table)});
}

bool StateTables::is_unclaimed(const Table& table) {
  return exists() && !session_.rows(spelt("SELECT 1 FROM {state} WHERE {id} = {1}"), {id_of(table)}).empty();
}

}  // namespace weir::sql
