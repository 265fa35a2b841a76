#include "plugins/lib/sql_target/details.hpp"

#include "plugins/lib/columns/table_details.hpp"

namespace weir::sql {
namespace {

void set_comments(Session& session, const Table& table, const Json& details, const Json& former) {
  const Dialect& dialect = session.dialect();
  Values values = dialect.values_for(table);
  std::map<std::string, std::string> present;
  for (const auto& row : session.ask("comments", values)) present[row.at(0)] = row.at(1);
  for (const auto& [column, comment] : changed_comments(present, details, former)) {
    values["column"] = dialect.quoted(column);
    values["comment"] = dialect.literal(comment);
    session.run(column.empty() ? "comment_on_table" : "comment_on_column", values);
  }
}

std::vector<std::string> other_indexes(Session& session, const Table& table) {
  std::vector<std::string> names;
  for (const auto& row : session.ask("other_indexes", session.dialect().values_for(table))) {
    if (row.at(0).starts_with(other_index_prefix)) names.push_back(row[0]);
  }
  return names;
}

void run_on_index(Session& session, const char* statement, const Table& table, const std::string& name,
                  const std::string& definition = "") {
  Values values = session.dialect().values_for(table);
  values.insert({{"index", session.dialect().quoted(name)}, {"definition", definition}});
  session.run(statement, values);
}

}  // namespace

void set_details(Session& session, const Context& context, const Table& table, const Json& details,
                 const Json& former) {
  const Dialect& dialect = session.dialect();
  const auto attempt = [&](const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.status() != WEIR_CONFIG && error.status() != WEIR_DATA) throw;
      context.warn(what + " could not be made in the target: " + error.what());
    }
  };
  attempt("its comments", [&] { set_comments(session, table, details, former); });
  auto wanted = named_indexes(table, details, dialect.statement("system"));
  if (!dialect.has("create_other_index")) {
    if (!wanted.empty() && details != former) context.warn("this database gets no index but that of the key");
    return;
  }
  for (const std::string& name : other_indexes(session, table)) {
    if (wanted.erase(name) == 0) run_on_index(session, "drop_idle_index", table, name);
  }
  for (const auto& [name, index] : wanted) {
    const auto quoted = [&](const Json& column) { return dialect.quoted(column.get<std::string>()); };
    attempt("the index " + shown(index.value("name", "")), [&] {
      run_on_index(session, "create_other_index", table, name,
                   index.value("definition", "(" + join(index.at("columns"), ", ", quoted) + ")"));
    });
  }
}

void drop_other_indexes(Session& session, const Table& table) {
  for (const std::string& name : other_indexes(session, table))
    run_on_index(session, "drop_other_index", table, name);
}

}  // namespace weir::sql
