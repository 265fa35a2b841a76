// MariaDB and MySQL.
#include <format>

#include "plugins/lib/columns/widening.hpp"
#include "plugins/lib/mysql_sql/facts.hpp"
#include "plugins/odbc/driver.hpp"

namespace weir::odbc {
namespace {

std::string native_of(const Field& field) { return field.column.meta(WEIR_META_NATIVE); }

// Whether the server orders it the same way in ORDER BY and in a comparison with its text.
bool can_page_by(const Field& field) {
  static const std::set<std::string> types{"tinyint", "smallint", "mediumint", "int",    "bigint",
                                           "decimal", "char",     "varchar",   "binary", "varbinary",
                                           "date",    "datetime", "timestamp", "uuid"};
  return types.contains(native_of(field)) && !field.overridden;
}

void correct_type(Field& field, const Described& described) {
  constexpr size_t widest_number = 80;
  const std::string native = native_of(field);
  Type& type = field.column.type;
  if (native == "bit") type = described.size == 1 ? Kind::boolean : Type::decimal(20, 0);
  if (native == "year") type = Kind::int16;
  // It is a span of up to 838 hours, either way.
  if (native == "time") type = Kind::text;
  if (native == "timestamp") type = Kind::instant;
  if (native == "uuid") type = Kind::uuid;
  if (native == "json") type = Kind::json;
  if (native == "bit" || native == "time" || native == "decimal") field.width = widest_number;
}

class MariadbSession final : public mysql_sql::Session {
 public:
  explicit MariadbSession(Connection& connection) : connection_(connection) {}
  Rows rows(const std::string& statement) override { return connection_.rows({statement}); }

 private:
  Connection& connection_;
};

class Mariadb : public Driver {
 public:
  Mariadb(const ConnectionString& settings, const Context& context) : Driver(settings, context) {
    // The driver's mark goes by the sql_mode at the start, which a target then changes.
    quote_with('`');
    connection().probe_with(mysql_sql::set_up(session_));
  }

  std::vector<Dataset> list() override { return mysql_sql::list_tables(session_); }

  Description describe(const Relation& relation) override {
    // A table's own definition has the true types, and the columns that * leaves out.
    std::vector<std::string> names;
    std::vector<std::string> natives;
    for (const auto& row :
         relation.is_query ? Rows() : connection().rows({"SHOW COLUMNS FROM " + relation.from})) {
      names.push_back(quoted(row[0]));
      natives.push_back(row[1].substr(0, row[1].find_first_of("( ")));
    }
    const auto described = describe_result(
        std::format("SELECT {} FROM {} LIMIT 0", names.empty() ? "*" : join(names), relation.from));
    Description description;
    for (size_t i = 0; i < described.size(); ++i) {
      Field& field = description.fields.emplace_back(declared_field(described[i]));
      if (!natives.empty()) field.column.metadata[WEIR_META_NATIVE] = natives[i];
      correct_type(field, described[i]);
    }
    if (relation.is_query) return description;
    std::vector<std::string> key;
    for (const auto& row :
         connection().rows({"SHOW KEYS FROM " + relation.from + " WHERE Key_name = 'PRIMARY'"}))
      key.push_back(row[4]);
    // A system-versioned table's key has a hidden part.
    std::erase_if(key, [&](const std::string& name) { return std::ranges::count(names, quoted(name)) == 0; });
    mark_key(description.fields, key);
    return description;
  }

  void set_transport(Field& field) const override {
    field.transport = field.column.type == Kind::binary ? Transport::bytes : Transport::text_as_bytes;
  }

  std::string comparable(const Field& field) const override {
    if (field.column.type.is_text() || !field.overridden) return mysql_sql::comparable(field.column);
    return std::format("CAST({} AS {})", quoted(field.column.name), cast_name(field.column.type));
  }

  std::string sum_of(const Field& field) const override { return "SUM(" + comparable(field) + ")"; }

  Sql within(const Field& field, const Range& range) override {
    Sql condition = Driver::within(field, range);
    // Zero dates are loaded as NULL or rejected, so they are read as NULLs are.
    if (!condition.text.empty() && field.column.type.is_moment())
      condition.text += std::format(" OR {} < '0001-01-01'", comparable(field));
    return condition;
  }

  void mark_revisions(const Relation& table, Schema& columns) override {
    if (!table.is_query) facts_.mark_revisions(columns, table.schema_name, table.name);
  }

  Json facts(const Relation& /*relation*/, const Column& column) override { return facts_.of(column); }

  void begin_snapshot() override {
    if (!in_transaction) begin(mysql_sql::begin_snapshot);
  }

  void read(const Query& query, RowWriter& writer, FetchOptions options) override {
    if (!query.key.empty() && std::ranges::all_of(query.key, can_page_by)) {
      read_in_pages(query, writer, options);
    } else if (holds_results() && query.order.empty() && is_innodb_table(query.from)) {
      read_by_offsets(query, writer, options);
    } else {
      Driver::read(query, writer, options);
    }
    commit();
  }

 private:
  // Older drivers hold a whole result in memory, so a table is read in pages, by its key, from one snapshot.
  void read_in_pages(const Query& query, RowWriter& writer, FetchOptions options) {
    Query paged = query;
    paged.order.clear();
    paged.fields.insert(paged.fields.end(), query.key.begin(), query.key.end());
    Fetcher fetcher(connection(), paged.fields, query.fields.size(), writer, options);
    const std::string order = join(
        query.key, ", ", [&](const Field& field) { return query.from + "." + quoted(field.column.name); });
    begin_snapshot();
    for (PageSize size;;) {
      Sql statement = select(paged);
      statement.text += std::format(" ORDER BY {} LIMIT {}", order, size.rows());
      const Page page = fetcher.fetch(statement);
      if (page.rows < size.rows()) break;
      size.learn(page);
      paged.condition = after(query, fetcher.trailing_values());
    }
    fetcher.finish();
  }

  // MariaDB's driver streams from version 3.1.17 on.
  bool holds_results() {
    return connection().info(SQL_DRIVER_NAME).find("maodbc") != std::string::npos &&
           connection().info(SQL_DRIVER_VER) < "03.01.0017";
  }

  bool is_innodb_table(const std::string& from) {
    if (!from.starts_with('`')) return false;
    // Only a table has a line for its options.
    const std::string definition = connection().row("SHOW CREATE TABLE " + from).at(1);
    return definition.find("\n) ENGINE=InnoDB") != std::string::npos;
  }

  // In one snapshot, a scan gives its rows in one order. The server skips the earlier rows again for each
  // page, so pages grow with what has been read: that keeps the time in proportion, and an eighth of the
  // table in memory.
  void read_by_offsets(const Query& query, RowWriter& writer, FetchOptions options) {
    Query scan = query;
    scan.from += " USE INDEX ()";
    Fetcher fetcher(connection(), scan.fields, scan.fields.size(), writer, options);
    const auto room = static_cast<size_t>(connection().context().own_memory_bytes());
    begin_snapshot();
    Page read;
    for (size_t rows = PageSize().rows();;
         rows = std::max({room / (read.bytes / read.rows), read.rows / 8, size_t{1}})) {
      Sql statement = select(scan);
      statement.text += std::format(" LIMIT {} OFFSET {}", rows, read.rows);
      const Page page = fetcher.fetch(statement);
      if (page.rows < rows) break;
      read = {read.rows + page.rows, read.bytes + page.bytes};
    }
    fetcher.finish();
  }

  static std::string cast_name(Type type) {
    if (is_exact_number(type)) return std::format("DECIMAL(65, {})", std::min(type.scale, 30));
    return type == Kind::date ? "DATE" : "DATETIME(6)";
  }

  bool compares_exactly(const Field& field) const override { return field.column.type.scale <= 30; }

  // The driver would round floats, and choke on zero dates.
  std::string value_of(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    const std::string native = native_of(field);
    if (native == "float" || native == "double") return std::format("CAST({} + 0e0 AS CHAR)", name);
    if (native == "bit") return std::format("CAST({} + 0 AS CHAR)", name);
    return field.column.type == Kind::binary ? name : std::format("CAST({} AS CHAR)", name);
  }

  // A number that is compared with text goes through a double.
  std::string bound_mark(const Field& field) const override {
    return is_exact_number(field.column.type) ? std::format("CAST(? AS {})", cast_name(field.column.type))
                                              : "?";
  }
  Parameter bound_value(Type type, const std::string& text) const override {
    return {type == Kind::instant ? text.substr(0, text.rfind('+')) : text};
  }

  // The query's condition, for the keys after `last`. It is spelt out, since a comparison of rows uses no
  // index.
  Sql after(const Query& query, const std::vector<std::string>& last) const {
    Sql condition = query.condition;
    std::vector<std::string> ways;
    for (size_t greater = 0; greater < query.key.size(); ++greater) {
      std::vector<std::string> parts;
      for (size_t i = 0; i <= greater; ++i) {
        const Field& field = query.key[i];
        parts.push_back(
            std::format("{} {} {}", quoted(field.column.name), i < greater ? "=" : ">", bound_mark(field)));
        condition.parameters.push_back(
            {last[i],
             static_cast<SQLSMALLINT>(field.column.type == Kind::binary ? SQL_VARBINARY : SQL_VARCHAR)});
      }
      ways.push_back(join(parts, " AND "));
    }
    condition.text =
        (condition.text.empty() ? "" : "(" + condition.text + ") AND ") + "(" + join(ways, " OR ") + ")";
    return condition;
  }

  MariadbSession session_{connection()};
  mysql_sql::Facts facts_{session_};
};

}  // namespace

std::unique_ptr<Driver> connect_mariadb(ConnectionString settings, const Context& context) {
  settings.set("CHARSET", "utf8mb4");
  // Streaming, for the drivers that have it. A silent reconnect would carry on from another snapshot.
  for (const char* keyword : {"NO_CACHE", "STREAMRS", "FORWARDONLY"}) settings.set_if_absent(keyword, "1");
  settings.set("AUTO_RECONNECT", "0");
  return std::make_unique<Mariadb>(settings, context);
}

}  // namespace weir::odbc
