#include "plugins/lib/sql_target/sql_target.hpp"

#include <format>
#include <set>

#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/sql_target/column_limits.hpp"
#include "plugins/lib/sql_target/definition.hpp"

namespace weir::sql {
namespace {

TargetInfo start_session(Session& session) {
  const Dialect& dialect = session.dialect();
  session.run("session");
  const Rows schema = session.ask("default_schema");
  TargetInfo info{.max_name_bytes = dialect.setting("max_name_bytes"),
                  .caveat = join(dialect.statements("caveat"), " ")};
  if (!schema.empty() && !schema[0].at(0).empty()) info.default_schema = schema[0][0];
  if (dialect.setting("names") == "caseless") info.names = WEIR_NAMES_CASELESS;
  if (dialect.setting("names") == "lower") info.names = WEIR_NAMES_LOWER_CASE;
  return info;
}

template <class Body>
auto about(const Table& table, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw error.status() == WEIR_CANCELLED ? error : error.at("table " + table.full_name());
  }
}

}  // namespace

SqlTarget::SqlTarget(const Setup& setup, std::unique_ptr<Session> session)
    : context_(setup.context),
      session_(std::move(session)),
      info_(start_session(*session_)),
      control_schema_(setup.control_schema.empty() ? info_.default_schema.value_or(context_.pipeline())
                                                   : setup.control_schema),
      state_(*session_, control_schema_, context_.pipeline()) {}

Schema SqlTarget::map_types(const Schema& columns) {
  Schema mapped = with_native_types(dialect(), {}, columns);
  for (Column& column : mapped) column.type = dialect().type_of(column.meta(WEIR_META_NATIVE));
  return with_limits(dialect(), std::move(mapped));
}

std::optional<Schema> SqlTarget::describe(const Table& table) {
  Schema columns = stored_columns(*session_, table);
  if (columns.empty() || is_unclaimed(table)) return std::nullopt;
  return with_limits(dialect(), std::move(columns));
}

// Weir made it for a commit that failed. If it has rows all the same, Weir failed to make it, and someone
// else has since.
bool SqlTarget::is_unclaimed(const Table& table) {
  if (!dialect().is("ddl_commits") || !state_.is_marked(table)) return false;
  return !dialect().has("begin") || !session_->ask("is_view", dialect().values_for(table)).empty() ||
         session_->rows("SELECT COUNT(*) FROM " + dialect().name_of(table), {}).at(0).at(0) == "0";
}

void SqlTarget::set_up(const std::vector<std::string>& schemas) {
  std::set<std::string> all(schemas.begin(), schemas.end());
  all.insert(control_schema_);
  for (const auto& schema : all) {
    // To create one that is there may take a privilege that is not needed otherwise.
    const Values values = dialect().values_for({schema, ""});
    if (!session_->ask("has_schema", values).empty()) continue;
    if (!dialect().has("create_schema"))
      throw config_error("the database has no schema " + shown(schema) +
                         ", and cannot make one; use naming.prefix");
    session_->run("create_schema", values);
  }
  state_.create();
}

void SqlTarget::open_transaction() {
  if (!std::exchange(in_transaction_, true)) session_->run("begin");
}

void SqlTarget::begin() {
  if (session_->loads_in_place()) open_transaction();
}

TableWriter& SqlTarget::work_on(const Table& table) {
  return work_.try_emplace(table, *session_, table).first->second;
}

void SqlTarget::prepare(const Table& table, const Schema& columns) {
  about(table, [&] { work_on(table).prepare(columns, table.flags); });
}

void SqlTarget::write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch) {
  about(table, [&] { work_on(table).write(operation, columns, batch); });
}

void SqlTarget::make_latest_view(const Table& view, const Table& table, const std::string& column) {
  views_.insert_or_assign(view, std::pair{table, column});
}

std::vector<Table> SqlTarget::define() {
  std::vector<Table> made;
  const auto mark = [&](const Table& table) {
    if (!dialect().is("ddl_commits") || describe(table)) return false;
    state_.mark_unclaimed(made.emplace_back(table));
    return true;
  };
  // A table cannot go while a view needs it.
  for (const bool views : {true, false}) {
    for (const Table& table : dropped_) {
      const Values values = dialect().values_for(table);
      if (!stored_columns(*session_, table).empty() && session_->ask("is_view", values).empty() != views)
        about(table, [&] { session_->run(views ? "drop_view" : "drop_table", values); });
    }
  }
  for (auto& [table, work] : work_) {
    about(table, [&] {
      const bool marked = mark(table);
      work.define();
      if (marked) work.build_index();
    });
  }
  for (const auto& [view, latest] : views_) {
    mark(view);
    Values values = dialect().values_for(latest.first);
    values.insert({{"view", dialect().name_of(view)}, {"column", dialect().quoted(latest.second)}});
    about(view, [&] {
      rename_view_columns(*session_, view, latest.first);
      session_->run("create_view", values);
    });
  }
  return made;
}

TableCounts SqlTarget::commit(const std::vector<Scope>& scopes) {
  const bool ddl_commits = dialect().is("ddl_commits");
  const bool atomic = dialect().has("begin");
  for (const Scope& scope : scopes) {
    if (scope.document && !scope.entries.empty())
      state_.write_entries(scope, work_on(state_.entries_table()));
  }
  for (auto& [table, work] : work_) about(table, [&] { work.finish_loading(); });

  // What cannot be undone must not come before the refusal.
  if (!atomic || (ddl_commits && !dropped_.empty())) {
    if (!std::ranges::all_of(scopes, std::bind_front(&StateTables::is_current, &state_)))
      throw stale_state_error();
  }
  const std::vector<Table> made = ddl_commits ? define() : std::vector<Table>();
  open_transaction();
  const auto store_state = [&] {
    state_.store_scopes(scopes);
    for (const Table& table : made) state_.unmark(table);
    if (work_.contains(state_.entries_table())) work_.at(state_.entries_table()).apply();
  };
  // First, so that a rival waits here and then gives way. Without transactions it must not run ahead of the
  // rows.
  if (atomic) store_state();
  if (!ddl_commits) define();
  TableCounts counts;
  for (auto& [table, work] : work_) {
    if (table == state_.entries_table()) continue;
    about(table, [&] {
      counts[table] = work.apply();
      if (!ddl_commits) work.build_index();
    });
  }
  if (!atomic) store_state();
  try {
    session_->run("commit");
  } catch (const Error& error) {
    throw CommitInDoubt(error, counts);
  }
  in_transaction_ = false;
  tidy_up();
  return counts;
}

void SqlTarget::tidy_up() {
  views_.clear();
  dropped_.clear();
  for (auto& [table, work] : std::exchange(work_, {})) {
    try {
      work.drop_stages();
      if (dialect().is("ddl_commits")) work.build_index();
    } catch (const Error& error) {
      context_.warn("after the commit to " + table.full_name() + ": " + error.what());
    }
  }
}

void SqlTarget::abort() {
  auto work = std::exchange(work_, {});
  views_.clear();
  dropped_.clear();
  if (std::exchange(in_transaction_, false) && dialect().has("begin")) session_->roll_back();
  if (session_->loads_in_place()) return;
  for (auto& entry : work) entry.second.drop_stages();
}

RowCount SqlTarget::count_rows(const Table& table, const Json& where, const std::string& summed) {
  const std::string clause = where_clause(where, std::bind_front(&Dialect::quoted, &dialect()),
                                          std::bind_front(&Dialect::literal, &dialect()));
  const std::string sum =
      summed.empty() ? "0" : dialect().statement("sum", {{"column", dialect().quoted(summed)}});
  return parse_row_count(
      session_->rows("SELECT COUNT(*), " + sum + " FROM " + dialect().name_of(table) + clause, {}).at(0));
}

bool SqlTarget::has_rows(const Table& table) {
  // Databases differ in how they limit rows, and in whether they take a SELECT without FROM.
  return !session_
              ->rows(std::format(
                         "SELECT n FROM (SELECT COUNT(*) AS n FROM {0} WHERE 1 = 0) one_row WHERE EXISTS "
                         "(SELECT 1 FROM {0})",
                         dialect().name_of(table)),
                     {})
              .empty();
}

void SqlTarget::scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
                     const BatchVisitor& visit) {
  if (!match) {
    session_->scan(table, columns, "", visit);
    return;
  }
  StagingTable wanted(*session_, table, match->columns);
  wanted.add(match->rows);
  wanted.finish();
  session_->scan(table, columns,
                 dialect().statement("matched", wanted.values_for(stored_columns(*session_, table),
                                                                  dialect().name_of(table))),
                 visit);
  wanted.drop();
}

}  // namespace weir::sql
