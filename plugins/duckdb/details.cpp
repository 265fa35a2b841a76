#include "plugins/duckdb/details.hpp"

#include "plugins/lib/columns/held_types.hpp"
#include "plugins/lib/columns/table_details.hpp"

namespace weir::duckdb {
namespace {

std::vector<std::string> other_indexes(File& file, const duck::TableName& table) {
  std::vector<std::string> names;
  for (const auto& row : file.rows("SELECT index_name FROM duckdb_indexes() WHERE " + is_named(table))) {
    if (row[0].starts_with(other_index_prefix)) names.push_back(row[0]);
  }
  return names;
}

void drop_named_index(File& file, const duck::TableName& table, const std::string& name) {
  file.execute("DROP INDEX " + duck::TableName{table.catalog, table.schema, name}.sql());
}

}  // namespace

Comments comments_of(File& file, const duck::TableName& table) {
  Comments comments;
  for (const auto& row : file.rows(std::format("SELECT '', comment FROM duckdb_tables() WHERE {0} UNION ALL "
                                               "SELECT column_name, comment FROM duckdb_columns() WHERE {0}",
                                               is_named(table))))
    comments[row[0]] = row[1];
  return comments;
}

void set_comments(File& file, const duck::TableName& table, const Comments& comments) {
  for (const auto& [column, comment] : comments) {
    file.execute(std::format(
        "COMMENT ON {} IS {}",
        column.empty() ? "TABLE " + table.sql() : "COLUMN " + table.sql() + "." + duck::name(column),
        comment.empty() ? "NULL" : duck::literal(comment)));
  }
}

std::string details_of(File& file, const duck::TableName& table, const Schema& columns) {
  Json details = Json::object();
  for (const auto& [column, comment] : comments_of(file, table)) {
    if (!comment.empty()) (column.empty() ? details["comment"] : details["columns"][column]) = comment;
  }
  for (const auto& row :
       file.rows("SELECT index_name, to_json(expressions::VARCHAR[])::VARCHAR FROM duckdb_indexes() WHERE " +
                 is_named(table) + " ORDER BY 1")) {
    std::vector<std::string> names = Json::parse(row[1]);
    for (std::string& name : names) {
      std::string_view spelt = name;
      if (spelt.starts_with('"')) name = detail::take_name(spelt);
    }
    if (columns.has_all(names) && !row[0].starts_with("_weir_key_"))
      details["indexes"].push_back({{"name", row[0]}, {"columns", names}});
  }
  return details.empty() ? "" : details.dump();
}

void set_details(File& file, const Context& context, const Table& table, const Json& details,
                 const Json& former) {
  const duck::TableName name = file.table(table);
  const auto comments = changed_comments(comments_of(file, name), details, former);
  auto wanted = named_indexes(table, details, duckdb_system);
  for (const std::string& index : other_indexes(file, name)) {
    if (wanted.erase(index) == 0) drop_named_index(file, name, index);
  }
  set_comments(file, name, comments);
  for (const auto& [index, definition] : wanted) {
    const auto quoted = [](const Json& column) { return duck::name(column.get<std::string>()); };
    try {
      file.execute(std::format("CREATE INDEX {} ON {} ({})", duck::name(index), name.sql(),
                               join(definition.at("columns"), ", ", quoted)));
    } catch (const Error& error) {
      if (error.status() != WEIR_CONFIG && error.status() != WEIR_DATA) throw;
      context.warn("the index " + shown(definition.value("name", "")) +
                   " could not be made in the target: " + error.what());
    }
  }
}

bool drop_other_indexes(File& file, const duck::TableName& table) {
  const auto names = other_indexes(file, table);
  for (const std::string& name : names) drop_named_index(file, table, name);
  return !names.empty();
}

}  // namespace weir::duckdb
