// PostgreSQL through psqlodbc. The driver misreports types and rewrites values, so the server is asked for
// both.
#include <format>

#include "plugins/lib/postgres_sql/facts.hpp"
#include "plugins/lib/postgres_sql/queries.hpp"
#include "plugins/odbc/driver.hpp"

namespace weir::odbc {
namespace {

using postgres_sql::as_printed;
using postgres_sql::PageSplit;

// psqlodbc passes on the type's modifier, in which a negative scale wraps round.
Type numeric_type(const Described& column) {
  constexpr int wrap = 2048;
  return declared_decimal(static_cast<int>(column.size),
                          column.digits > wrap / 2 ? column.digits - wrap : column.digits);
}

const std::map<std::string, Type, std::less<>>& known_types() {
  static const std::map<std::string, Type, std::less<>> types{
      {"boolean", Kind::boolean},
      {"smallint", Kind::int16},
      {"integer", Kind::int32},
      {"bigint", Kind::int64},
      {"oid", Kind::int64},
      {"real", Kind::float32},
      {"double precision", Kind::float64},
      {"money", Type::decimal(19, 2)},
      {"numeric", Kind::text},
      {"text", Kind::text},
      {"character varying", Kind::text},
      {"character", Kind::text},
      {"bytea", Kind::binary},
      {"json", Kind::json},
      {"jsonb", Kind::json},
      {"uuid", Kind::uuid},
      {"date", Kind::date},
      {"time without time zone", Kind::time},
      {"timestamp without time zone", Kind::timestamp},
      {"timestamp with time zone", Kind::instant}};
  return types;
}

class Postgres : public Driver {
 public:
  Postgres(const ConnectionString& settings, const Context& context) : Driver(settings, context) {
    connection().execute(
        "SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = "
        "'postgres'; SET extra_float_digits = "
        "3; SET cursor_tuple_fraction = 1");
    connection().execute(postgres_sql::lift_timeouts);
    connection().probe_with(connection().rows({postgres_sql::probe_maker(0), {}}).at(0).at(0));
  }

  std::vector<Dataset> list() override {
    return postgres_sql::listed_tables(connection().rows({postgres_sql::list_tables, {}}));
  }

  Description describe(const Relation& relation) override {
    const auto described = describe_result("SELECT * FROM " + relation.from + " LIMIT 0");
    if (described.empty()) throw config_error("it has no columns");
    // COALESCE sees through domains.
    const std::string types = join(described, ", ", [&](const Described& column) {
      return std::format("pg_typeof(COALESCE(r.{}, NULL))::text", quoted(column.name));
    });
    const auto natives =
        connection()
            .rows({std::format(
                       "SELECT {} FROM (SELECT * FROM {} LIMIT 0) r RIGHT JOIN (SELECT 1) weir_one ON true",
                       types, relation.from),
                   {}})
            .at(0);
    Description description;
    for (size_t i = 0; i < described.size(); ++i) {
      Field& field = description.fields.emplace_back(declared_field(described[i]));
      const auto known = known_types().find(natives[i]);
      field.column.type = known != known_types().end() ? known->second : Kind::text;
      if (natives[i] == "numeric" && has_declared_digits(relation, described[i]))
        field.column.type = numeric_type(described[i]);
      field.column.metadata[WEIR_META_NATIVE] = natives[i];
    }
    if (!relation.is_query) find_key(relation, description);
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
    const std::string name = quoted(field.column.name);
    if (field.column.type.is_text())
      return std::format("({}) COLLATE \"C\"",
                         native(field) == "character" ? as_printed(name) : name + "::text");
    return field.overridden || native(field) == "money" || native(field) == "oid"
               ? std::format("CAST({} AS {})", name, cast_name(field.column.type))
               : name;
  }

  std::string sum_of(const Field& field) const override { return "sum(" + comparable(field) + ")::text"; }

  std::vector<Part> split(const Relation& relation, uint32_t most_parts) override {
    const auto found = connection().rows(
        {std::format(
             "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class "
             "WHERE oid = CAST(CAST(? AS text) AS regclass) AND relkind = 'r' AND NOT relhassubclass "
             "AND has_table_privilege(oid, 'SELECT') AND current_setting('server_version_num')::int >= {}",
             PageSplit::least_server_version),
         {{relation.from}}});
    const PageSplit pages(found.empty() ? 0 : parse_number<int64_t>(found[0][0]).value_or(0), most_parts);
    if (pages.parts() < 2) return {};
    // In one call, since the driver puts each later statement in a subtransaction, which cannot export a
    // snapshot.
    connection().execute(postgres_sql::begin_locked(relation.from) +
                         "; SELECT set_config('weir.snapshot', pg_export_snapshot(), true)");
    const std::string snapshot =
        connection().rows({"SELECT quote_literal(current_setting('weir.snapshot'))", {}}).at(0).at(0);
    std::vector<Part> parts;
    for (uint32_t part = 0; part < pages.parts(); ++part)
      parts.push_back(
          {part > 0 ? postgres_sql::join_snapshot(snapshot, relation.from) : "", pages.condition_of(part)});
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
  void begin_snapshot() override { connection().execute(postgres_sql::begin_snapshot); }

  // The driver's own cursor takes a fixed number of rows at a time, which for long rows is too many.
  void read(const Query& query, RowWriter& writer, FetchOptions options) override {
    options.refetches = true;
    Fetcher fetcher(query.fields, query.fields.size(), writer, options, connection().context());
    Sql declare = select(query);
    declare.text = "DECLARE weir_rows NO SCROLL CURSOR FOR " + declare.text;
    // A part or a snapshot is in its transaction already, and then this only warns.
    connection().execute("BEGIN READ ONLY");
    connection().rows(declare);
    for (PageSize size;;) {
      Statement result(connection());
      result.execute({std::format("FETCH {} FROM weir_rows", size.rows()), {}});
      const Page page = fetcher.drain(result);
      if (page.rows < size.rows()) break;
      size.learn(page);
    }
    connection().execute("COMMIT");
    fetcher.finish();
  }

 private:
  static std::string native(const Field& field) { return field.column.meta(WEIR_META_NATIVE); }

  static std::string cast_name(Type type) {
    if (type.is_integer()) return "bigint";
    if (type.kind == Kind::decimal) return "numeric";
    return type.is_text() ? "text" : type_name(type);
  }

  bool compares_exactly(const Field& /*field*/) const override { return true; }

  std::string value_of(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    const auto known = known_types().find(native(field));
    if (known == known_types().end()) return as_printed(name);
    if (known->first == "money") return name + "::numeric::text";
    if (known->second == Kind::binary) return field.overridden ? "encode(" + name + ", 'hex')" : name;
    // A cast would drop the padding of a char(n). Without one, the driver would drop offsets and eras, and
    // turn infinity into a date.
    const bool is_padded = known->first == "character" && field.column.type.is_text();
    return field.transport == Transport::int64 || is_padded ? name : name + "::text";
  }

  std::string bound_mark(const Field& field) const override {
    return std::format("CAST(CAST(? AS text) AS {})", cast_name(field.column.type));
  }
  Parameter bound_value(Type /*type*/, const std::string& text) const override { return {text}; }

  // The driver says (28,6) of a numeric without digits too.
  bool has_declared_digits(const Relation& relation, const Described& column) {
    if (column.size != 28 || column.digits != 6) return true;
    return !relation.is_query &&
           !connection()
                .rows({"SELECT 1 FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = "
                       "CAST(CAST(? AS text) AS regclass) "
                       "AND a.attname = CAST(? AS text) AND greatest(a.atttypmod, t.typtypmod) >= 0",
                       {{relation.from}, {column.name}}})
                .empty();
  }

  void find_key(const Relation& relation, Description& description) {
    std::vector<std::string> names;
    for (const auto& row : connection().rows(
             {"SELECT a.attname, c.relhassubclass AND c.relkind = 'r' FROM pg_constraint k JOIN pg_class c "
              "ON c.oid = k.conrelid "
              "CROSS JOIN unnest(k.conkey) WITH ORDINALITY AS part(number, place) JOIN pg_attribute a ON "
              "a.attrelid = c.oid AND a.attnum = part.number "
              "WHERE k.contype = 'p' AND c.oid = CAST(CAST(? AS text) AS regclass) ORDER BY part.place",
              {{relation.from}}})) {
      names.push_back(row[0]);
      // A key does not cover the tables that inherit from its own.
      if (row[1] == "1") description.key_is_unique = false;
    }
    mark_key(description.fields, names);
  }

  std::string row_security_;  // The statement that last set it.
  postgres_sql::Facts facts_{
      [this](const std::string& statement, const std::vector<std::string>& parameters) {
        Sql sql{statement, {}};
        for (const auto& value : parameters) sql.parameters.push_back({value});
        return connection().rows(sql);
      },
      "CAST(? AS text)"};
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
