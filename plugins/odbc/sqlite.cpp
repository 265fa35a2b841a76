// SQLite through sqliteodbc. Any cell may hold any kind of value, and the driver cuts text at a NUL and
// floats at 15 digits, so each value is spelt out in SQL.
#include <filesystem>
#include <format>

#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/sql_target/dialect.hpp"
#include "plugins/odbc/driver.hpp"

namespace weir::odbc {
namespace {

// By SQLite's own rules of affinity, after the names that people use for what it has no type for.
std::optional<Type> declared_type(const std::string& declaration) {
  const std::string name = lower_case(declaration);
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (name.empty() || name == "any" || name == "num") return std::nullopt;
  if (has("bool")) return Kind::boolean;
  if (has("timestamptz") || has("with time zone") || has("datetimeoffset")) return Kind::instant;
  if (has("datetime") || has("timestamp")) return Kind::timestamp;
  if (name == "date") return Kind::date;
  if (name == "time") return Kind::time;
  if (has("interval") || has("point")) return Kind::text;
  if (has("int")) return Kind::int64;
  if (has("blob") || has("binary")) return Kind::binary;
  if (has("real") || has("floa") || has("doub")) return Kind::float64;
  std::string compact = name;
  std::erase(compact, ' ');
  const auto decimal = find_plain_type(compact);
  return decimal && decimal->kind == Kind::decimal ? *decimal : Type(Kind::text);
}

class Sqlite : public Driver {
 public:
  using Driver::Driver;

  std::vector<Dataset> list() override {
    std::vector<Dataset> datasets;
    for (const auto& row : connection().rows(
             {"SELECT name, type FROM sqlite_master "
              "WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' ORDER BY 1"}))
      datasets.emplace_back("", row[0], row[1] == "view" ? WEIR_DATASET_VIEW : 0U);
    return datasets;
  }

  Description describe(const Relation& relation) override {
    connection().execute("DROP VIEW IF EXISTS temp.weir_described");
    if (relation.is_query)
      connection().execute("CREATE TEMP VIEW weir_described AS SELECT * FROM " + relation.from);
    const auto columns =
        connection().rows({"SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1",
                           {{relation.is_query ? "weir_described" : relation.name}}});
    if (columns.empty()) throw config_error("there is no such table");
    Description description;
    for (const auto& row : columns) {
      Field& field = description.fields.emplace_back();
      field.column = {row[0], Kind::text, parse_number<int>(row[2]).value_or(0)};
      field.column.metadata[WEIR_META_NATIVE] = row[1];
      // A view says BLOB of a column without a type.
      const auto type = declared_type(row[1]);
      if (type && (*type != Kind::binary || !relation.is_query)) {
        field.column.type = *type;
      } else {
        guess_type(relation, field.column);
      }
      // Values that differ in kind or spelling may come out equal.
      if (field.column.key > 0 && (!type || (*type != Kind::int64 && *type != Kind::text)))
        description.key_is_unique = false;
    }
    return description;
  }

  void set_transport(Field& field) const override {
    field.transport = field.column.type == Kind::binary ? Transport::text : Transport::tagged;
  }

  std::string comparable(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    if (field.column.type.is_text()) return std::format("CAST({} AS TEXT) COLLATE BINARY", name);
    return field.overridden && is_exact_number(field.column.type) ? std::format("CAST({} AS NUMERIC)", name)
                                                                  : name;
  }

  std::string sum_of(const Field& field) const override {
    return sql::Dialect("sqlite").statement("sum", {{"column", comparable(field)}});
  }

  // The driver streams only a statement without parameters, so the bounds are bound into a table of their
  // own.
  Sql within(const Field& field, const Range& range) override {
    connection().execute("CREATE TEMP TABLE IF NOT EXISTS weir_bounds (side TEXT PRIMARY KEY, value TEXT)");
    std::vector<std::string> parts;
    for (const auto& [bound, side] : {std::pair{&range.lower, '>'}, {&range.upper, '<'}}) {
      if (!*bound) continue;
      connection().rows(
          {"INSERT OR REPLACE INTO temp.weir_bounds VALUES (?, ?)", {{std::string(1, side)}, {**bound}}});
      parts.push_back(
          beyond(field, side, std::format("(SELECT value FROM temp.weir_bounds WHERE side = '{}')", side)));
    }
    const std::string name = quoted(field.column.name);
    // What is no date at all sorts before the digits or after them. It is read, to be rejected.
    const std::string odd =
        field.column.type.is_moment()
            ? std::format(" OR {0} <= '/' COLLATE BINARY OR {0} >= ':' COLLATE BINARY", name)
            : "";
    return {std::format("({}) OR {} IS NULL{}", join(parts, " AND "), name, odd), {}};
  }

  // A table that is made anew, as migrations do to alter one, starts on another page.
  void mark_revisions(const Relation& relation, Schema& columns) override {
    if (relation.is_query) return;
    for (const auto& row :
         connection().rows({"SELECT rootpage || sql FROM sqlite_master WHERE name = ?", {{relation.name}}})) {
      for (Column& column : columns) column.metadata[WEIR_META_REVISION] = row[0];
    }
  }

  Json facts(const Relation& /*relation*/, const Column& /*column*/) override {
    const auto offset = connection().rows(
        {"SELECT min(strftime('%s', 'now', ahead, 'localtime') - strftime('%s', 'now', ahead)) "
         "FROM (SELECT '0 hours' AS ahead UNION SELECT '1 hours')"});
    return {{"utc_offset", parse_number<int64_t>(offset.at(0).at(0)).value_or(0)}};
  }

  void begin_snapshot() override { begin("BEGIN"); }

 private:
  std::string beyond(const Field& field, char side, const std::string& bound) const {
    const std::string value = comparable(field);
    const char slack = side == '>' ? '-' : '+';
    if (field.column.type.is_text()) return std::format("{} {}= {}", value, side, bound);
    if (!field.column.type.is_moment()) return std::format("{} {}= CAST({} AS NUMERIC)", value, side, bound);
    // Times are text in several spellings and zones. The first test can use an index, and the second is exact
    // to the millisecond that SQLite counts in.
    return std::format(
        "{0} {1}= coalesce(date({2}, '{3}2 days'), {0}) AND coalesce(julianday({0}) {1}= julianday({2}) {3} "
        "0.00000003, 1)",
        value, side, bound, slack);
  }

  std::string value_of(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    if (field.column.type == Kind::binary)
      return std::format("CASE WHEN {0} IS NOT NULL THEN hex({0}) END", name);
    return std::format(R"(CASE
        WHEN typeof({0}) = 'real' THEN 't' || CASE WHEN {0} = 9e999 THEN 'inf' WHEN {0} = -9e999 THEN '-inf' ELSE quote({0}) END
        WHEN instr({0}, char(0)) THEN 'x' || hex({0}) ELSE 't' || {0} END)",
                       name);
  }

  // From its first values. A later one that does not fit is a bad row.
  void guess_type(const Relation& relation, Column& column) {
    const auto kinds = connection().rows({std::format(
        "SELECT DISTINCT typeof(v) FROM (SELECT {} AS v FROM {} LIMIT 10000) WHERE v IS NOT NULL ORDER BY 1",
        quoted(column.name), relation.from)});
    const std::string found = join(kinds, " ", [](const auto& row) { return row[0]; });
    if (found == "integer") column.type = Kind::int64;
    if (found == "real" || found == "integer real") column.type = Kind::float64;
    if (found == "blob") column.type = Kind::binary;
    column.metadata[WEIR_META_GUESSED] = "values";
  }
};

}  // namespace

std::unique_ptr<Driver> connect_sqlite(ConnectionString settings, const Context& context) {
  if (const auto file = settings.get("Database");
      file && !file->starts_with(':') && !file->starts_with("file:")) {
    const std::string path = context.resolve(*file);
    if (!std::filesystem::is_regular_file(path))
      throw config_error("there is no SQLite file " + path + "; check Database= in 'connection'");
    if (path.find(';') != std::string::npos)
      throw config_error("the SQLite driver cannot open a path that holds a semicolon");
    settings.set("Database", path);
  }
  for (const char* keyword : {"StepAPI", "BigInt", "NoCreat", "NoWCHAR"}) settings.set(keyword, "1");
  // The driver sets the file's journal mode, which would take it out of WAL mode. SQLite ignores a mode it
  // does not know.
  settings.set_if_absent("JournalMode", "keep");
  settings.set_if_absent("Timeout", "10000");
  return std::make_unique<Sqlite>(settings, context);
}

}  // namespace weir::odbc
