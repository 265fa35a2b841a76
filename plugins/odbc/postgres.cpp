// PostgreSQL through psqlodbc. The driver misreports types and rewrites values, so the server is asked for
// both.
#include <format>

#include "plugins/lib/postgres_sql/details.hpp"
#include "plugins/lib/postgres_sql/facts.hpp"
#include "plugins/lib/postgres_sql/snapshot.hpp"
#include "plugins/odbc/driver.hpp"

namespace weir::odbc {
namespace {

using postgres_sql::Form;

class PostgresSession : public postgres_sql::Session {
 public:
  explicit PostgresSession(Connection& connection) : connection_(connection) {}

  // ODBC's marks have no numbers, so each use of a parameter is bound on its own.
  Rows rows(const std::string& statement, const postgres_sql::Parameters& parameters) override {
    Sql sql;
    for (size_t at = 0; at < statement.size(); ++at) {
      const bool is_mark = !parameters.empty() && statement[at] == '$' && is_digit(statement[at + 1]);
      sql.text += is_mark ? "CAST(? AS text)" : statement.substr(at, 1);
      if (is_mark) sql.parameters.push_back({parameters.at(static_cast<size_t>(statement[++at] - '1'))});
    }
    return connection_.rows(sql);
  }

  int server_version() const override {
    const std::string version = connection_.info(SQL_DBMS_VER);
    return postgres_sql::to_int(version.substr(0, version.find('.'))) * 10'000;
  }

 private:
  Connection& connection_;
};

class Postgres : public Driver {
 public:
  Postgres(const ConnectionString& settings, const Context& context) : Driver(settings, context) {
    connection().execute(std::format("SET client_encoding = 'UTF8'; SET cursor_tuple_fraction = 1; {}",
                                     postgres_sql::session_settings));
    connection().probe_with(session_.value(postgres_sql::probe_maker(0)));
  }

  std::vector<Dataset> list() override { return catalog_.list(); }

  // Users' tables were made with these types and keys, which differ from the native reader's in two ways:
  // money always has two places, and only a primary key counts.
  Description describe(const Relation& relation) override {
    const auto described = describe_result("SELECT * FROM " + relation.from + " LIMIT 0");
    table_ = relation.is_query ? std::nullopt : catalog_.find_table(relation.schema_name, relation.name);
    if (described.empty() || (!relation.is_query && !table_)) throw config_error("it has no columns");
    const Schema columns = table_ ? columns_of(table_->fields()) : columns_of_query(relation, described);
    Description description{.key_is_unique = !table_ || !table_->has_heirs};
    for (const Described& one : described) {
      const Column& known = columns.named(one.name);
      Column& column = description.fields.emplace_back(declared_field(one)).column;
      column.type = postgres_sql::form_of(known) == Form::money ? Type::decimal(19, 2) : known.type;
      column.key = table_ && table_->has_primary_key ? known.key : 0;
      column.metadata[WEIR_META_NATIVE] = known.meta(WEIR_META_NATIVE);
      column.forget_native_type();
      for (const char* entry : {WEIR_META_SYSTEM, WEIR_META_DEFINITION, WEIR_META_HOLDS}) {
        if (known.metadata.contains(entry)) column.metadata[entry] = known.meta(entry);
      }
    }
    if (table_) description.details = postgres_sql::details_of(catalog_.session(), *table_);
    return description;
  }

  // Text that is asked for as text costs the driver twice as much, since it looks up the encoding for each
  // value.
  void set_transport(Field& field) const override {
    field.transport = Transport::bound_as_bytes;
    if (field.overridden) return;
    if (field.column.type == Kind::binary) field.transport = Transport::bytes;
    if (field.column.type.is_integer()) field.transport = Transport::int64;
  }

  std::string comparable(const Field& field) const override {
    if (!field.overridden || field.column.type.is_text()) return postgres_sql::comparable(field.column);
    return std::format("CAST({} AS {})", quoted(field.column.name), cast_name(field.column.type));
  }

  std::string sum_of(const Field& field) const override { return "sum(" + comparable(field) + ")::text"; }

  std::vector<Part> split(const Relation& relation, uint32_t most_parts) override {
    const auto table = catalog_.find_table(relation.schema_name, relation.name);
    // Its lock does not keep a partition from being attached, which only the later parts would then see.
    if (!table || table->kind == 'p') return {};
    const auto conditions = postgres_sql::split_by_pages(session_, *table, most_parts);
    if (conditions.size() < 2) return {};
    const std::string joining =
        postgres_sql::share_snapshot(session_, *table, postgres_sql::begin_snapshot(table));
    in_transaction = true;
    std::vector<Part> parts;
    for (const auto& condition : conditions) parts.push_back({joining, condition});
    return parts;
  }

  void turn_to(const Selection& wanted) override {
    const std::string setting = postgres_sql::set_row_security(wanted);
    if (setting == row_security_) return;
    connection().execute(
        std::format("{}; SELECT set_config('application_name', '{}', false) WHERE "
                    "current_setting('application_name') = ''",
                    setting, postgres_sql::reader_name));
    row_security_ = setting;
  }

  void mark_revisions(const Relation& relation, Schema& columns) override {
    facts_.mark_revisions(columns, relation.is_query ? "" : relation.from);
  }
  Json facts(const Relation& relation, const Column& /*column*/) override {
    return facts_.of(relation.is_query ? "" : relation.from);
  }
  void begin_snapshot() override { begin(postgres_sql::begin_snapshot(table_)); }

  // The driver's own cursor takes a fixed number of rows at a time, which for long rows is too many.
  void read(const Query& query, RowWriter& writer, FetchOptions options) override {
    options.refetches = true;
    Fetcher fetcher(connection(), query.fields, query.fields.size(), writer, options);
    Sql declare = select(query);
    declare.text = "DECLARE weir_rows NO SCROLL CURSOR FOR " + declare.text;
    if (!std::exchange(in_transaction, false)) connection().execute(postgres_sql::begin_single_read);
    connection().rows(declare);
    for (PageSize size;;) {
      const Page page = fetcher.fetch({std::format("FETCH {} FROM weir_rows", size.rows())});
      if (page.rows < size.rows()) break;
      size.learn(page);
    }
    connection().execute("COMMIT");
    fetcher.finish();
  }

 private:
  static std::string cast_name(Type type) {
    if (type.is_integer()) return "bigint";
    if (type.kind == Kind::decimal) return "numeric";
    return type.is_text() ? "text" : type_name(type);
  }

  bool compares_exactly(const Field& /*field*/) const override { return true; }

  std::string value_of(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    const Form form = postgres_sql::form_of(field.column);
    if (form == Form::printed) return postgres_sql::as_printed(name);
    if (form == Form::money) return name + "::numeric::text";
    if (form == Form::bytea) return field.overridden ? "encode(" + name + ", 'hex')" : name;
    // A cast would drop the padding of a char(n). Without one, the driver would drop offsets and eras, and
    // turn infinity into a date.
    const bool is_padded = field.column.meta(WEIR_META_NATIVE) == "character" && field.column.type.is_text();
    return field.transport == Transport::int64 || is_padded ? name : name + "::text";
  }

  std::string bound_mark(const Field& field) const override {
    return std::format("CAST(CAST(? AS text) AS {})", cast_name(field.column.type));
  }
  Parameter bound_value(Type /*type*/, const std::string& text) const override { return {text}; }

  Schema columns_of_query(const Relation& query, const std::vector<Described>& described) {
    // COALESCE sees through domains.
    const std::string types = join(described, ", ", [&](const Described& column) {
      return std::format("pg_typeof(COALESCE(r.{}, NULL))::oid", quoted(column.name));
    });
    const auto oids = connection().row(
        std::format("SELECT {} FROM (SELECT * FROM {} LIMIT 0) r RIGHT JOIN (SELECT 1) weir_one ON true",
                    types, query.from));
    Schema columns;
    for (const Described& one : described) {
      // The driver says (28,6) of a numeric without digits too. No other type depends on its modifier.
      const bool has_digits = one.size > 0 && (one.size != 28 || one.digits != 6);
      const int32_t modifier =
          has_digits ? postgres_sql::modifier_of_numeric(static_cast<uint16_t>(one.size), one.digits) : -1;
      columns.push_back(
          catalog_.field(one.name, postgres_sql::to_oid(oids.at(columns.size())), modifier).column);
    }
    return columns;
  }

  PostgresSession session_{connection()};
  postgres_sql::Catalog catalog_{session_};
  postgres_sql::Facts facts_{session_};
  std::optional<postgres_sql::TableFacts> table_;  // The last that was described.
  std::string row_security_;                       // The statement that last set it.
};

}  // namespace

std::unique_ptr<Driver> connect_postgres(ConnectionString settings, const Context& context) {
  // UseDeclareFetch would put a cursor of the driver's round every statement.
  for (const char* keyword : {"UseDeclareFetch", "LFConversion", "BoolsAsChar", "UpdatableCursors", "Parse"})
    settings.set(keyword, "0");
  settings.set("ByteaAsLongVarBinary", "1");
  return std::make_unique<Postgres>(settings, context);
}

}  // namespace weir::odbc
