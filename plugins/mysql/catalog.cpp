#include "plugins/mysql/catalog.hpp"

#include <set>

namespace weir::mysql {
namespace {

std::vector<std::string> names_in(const Tokens& list) {
  std::vector<std::string> names;
  for (Tokens one : list.split()) names.push_back(lower_case(one.take_text()));
  return names;
}

ForeignKey::Action action_after(Tokens definition, std::string_view words) {
  definition.take_until(words);
  if (definition.take("cascade")) return ForeignKey::Action::cascade;
  return definition.take("set") ? ForeignKey::Action::set_value : ForeignKey::Action::none;
}

std::string obstacle_of(const std::string& table_type, const std::string& engine) {
  if (table_type == "VIEW") return "it is a view";
  if (table_type == "SYSTEM VERSIONED") return "it is system-versioned";
  return engine == "InnoDB" ? "" : "its engine is " + engine + ", and not InnoDB";
}

}  // namespace

Schema TableFacts::columns() const {
  Schema all;
  for (const Attribute& one : attributes) all.push_back(one.column);
  return all;
}

std::vector<Dataset> Catalog::list() {
  std::vector<Dataset> datasets = mysql_sql::list_tables(connection_);
  std::set<TableName> names;
  for (const Dataset& one : datasets) names.insert({one.schema_name, one.name});
  std::erase_if(datasets, [&](const Dataset& one) {
    const TableName name{one.schema_name, one.name};
    return one.name.starts_with('_') &&
           std::ranges::any_of(names, [&](const TableName& other) { return name.is_shadow_of(other); });
  });
  return datasets;
}

std::optional<TableFacts> Catalog::find(const TableName& name) try {
  const Rows found = connection_.rows(
      "SELECT table_type, engine, table_rows, data_length, table_comment, @@server_id, create_time FROM "
      "information_schema.tables "
      "WHERE " +
      mysql_sql::is_table(name.database, name.table));
  if (found.empty()) return std::nullopt;
  const auto& about = found.front();
  TableFacts table{.name = name,
                   .is_view = about[0] == "VIEW",
                   .rows = parse_number<int64_t>(about[2]).value_or(0),
                   .bytes = parse_number<int64_t>(about[3]).value_or(0),
                   .creation = {about[5], about[6]},
                   .obstacle = obstacle_of(about[0], about[1])};
  if (table.is_view) {
    for (Column& column : columns_of(name.sql())) table.attributes.push_back({std::move(column)});
    return table;
  }
  Json details = Json::object();
  if (!about[4].empty()) details["comment"] = about[4];
  for (const auto& row : connection_.rows("SHOW FULL COLUMNS FROM " + name.sql())) {
    Tokens spelling(row[1], {});
    SqlType type = SqlType::take_from(spelling);
    table.attributes.push_back({type.column(row[0]), std::move(type), row[2]});
    if (!row[8].empty()) details["columns"][row[0]] = row[8];
    if (row[1].find("/* mariadb-5.3 */") != std::string::npos)
      table.obstacle =
          "the column " + shown(row[0]) + " is in an old format, which ALTER TABLE ... FORCE renews";
  }
  read_indexes(table, details);
  if (!details.empty()) table.details = details.dump();
  return table;
} catch (const ServerError& error) {
  if (error.code != ServerError::no_such_table) throw;
  return std::nullopt;
}

// The server lists the primary key first. Without one, InnoDB goes by the first unique index that has no NULLs.
void Catalog::read_indexes(TableFacts& table, Json& details) {
  struct Index {
    std::string name;
    std::vector<std::string> columns{};
    bool is_plain = true;
    bool can_be_key = true;
  };
  const Schema columns = table.columns();
  std::vector<Index> indexes;
  for (const auto& row : connection_.rows("SHOW KEYS FROM " + table.name.sql())) {
    if (indexes.empty() || indexes.back().name != row[2]) indexes.push_back({row[2]});
    Index& index = indexes.back();
    // A system-versioned table's key has a hidden part.
    if (row[2] == "PRIMARY" && !columns.has(row[4])) continue;
    index.columns.push_back(row[4]);
    index.is_plain = index.is_plain && columns.has(row[4]) && row[7].empty() && row[10] == "BTREE";
    index.can_be_key =
        row[2] == "PRIMARY" || (index.can_be_key && index.is_plain && row[1] == "0" && row[9].empty());
  }
  for (const Index& index : indexes) {
    if (&index == indexes.data() && index.can_be_key) {
      int place = 0;
      for (const std::string& part : index.columns)
        table.attributes[columns.index_of(part)].column.key = ++place;
    } else if (index.is_plain) {
      details["indexes"].push_back({{"name", index.name}, {"columns", index.columns}});
    }
  }
}

TableFacts Catalog::table(const TableName& name) {
  auto found = find(name);
  if (!found) throw config_error("there is no table " + name.sql() + ", or the user may not see it");
  return std::move(*found);
}

std::map<std::string, Creation> Catalog::creations(const std::string& database) {
  std::map<std::string, Creation> found;
  for (const auto& row : connection_.rows("SELECT table_name, @@server_id, create_time FROM "
                                          "information_schema.tables WHERE table_schema = " +
                                          literal(database)))
    found[row[0]] = {row[1], row[2]};
  return found;
}

bool Catalog::hold(const TableFacts& table) try {
  const std::string& any_column = table.attributes.at(0).column.name;
  connection_.rows("SELECT " + identifier(any_column) + " IS NULL FROM " + table.name.sql() + " LIMIT 1");
  const auto now = find(table.name);
  return now && now->attributes == table.attributes;
} catch (const ServerError& error) {
  using enum ServerError::Code;
  if (error.code != table_changed && error.code != no_such_table && error.code != unknown_column) throw;
  return false;
}

Schema Catalog::columns_of(const std::string& from) {
  Schema columns;
  for (ResultField& field : connection_.describe("SELECT * FROM " + from))
    columns.push_back(field.type.column(std::move(field.name)));
  return columns;
}

// MariaDB's information schema hides them from a user who may only read.
std::optional<std::vector<ForeignKey>> Catalog::foreign_keys(const TableName& name) try {
  Tokens definition(connection_.row("SHOW CREATE TABLE " + name.sql()).at(1), {});
  definition.take("create table");
  definition.take_table("");
  std::vector<ForeignKey> keys;
  for (Tokens part : definition.take_brackets().split()) {
    part.take_until("foreign key");
    if (part.at_end()) continue;
    ForeignKey& key = keys.emplace_back(names_in(part.take_brackets()));
    part.take("references");
    key.parent = part.take_table(name.database);
    key.parent_columns = names_in(part.take_brackets());
    key.on_delete = action_after(part, "on delete");
    key.on_update = action_after(part, "on update");
  }
  return keys;
} catch (const ServerError& error) {
  if (error.status() != WEIR_CONFIG) throw;
  return error.code == ServerError::no_such_table ? std::optional(std::vector<ForeignKey>()) : std::nullopt;
}

}  // namespace weir::mysql
