// PostgreSQL through psqlodbc. The driver misreports types and rewrites values, so the server is asked for
// both.
#include <format>

#include "plugins/odbc/dialect.hpp"

namespace weir::odbc {
namespace {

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

class Postgres : public Dialect {
 public:
  Postgres(const ConnectionString& settings, const Context& context) : Dialect(settings, context) {
    connection().execute(
        "SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = "
        "3; SET cursor_tuple_fraction = 1");
  }

  std::vector<Dataset> list() override {
    std::vector<Dataset> datasets;
    // A partition's rows come with its parent's.
    for (const auto& row : connection().rows(
             {"SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), greatest(c.reltuples, 0)::bigint "
              "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', "
              "'v', 'm', 'f') "
              "AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER "
              "BY 1, 2",
              {}})) {
      datasets.emplace_back(row[0], row[1], row[2] == "1" ? WEIR_DATASET_VIEW : 0U).estimated_rows =
          parse_number<int64_t>(row[3]).value_or(0);
    }
    return datasets;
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

  void set_transport(Field& field) const override {
    if (field.column.type == Kind::binary && !field.overridden) field.transport = Transport::bytes;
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

  // The driver's own cursor takes a fixed number of rows at a time, which for long rows is too many.
  void read(const Query& query, RowWriter& writer, FetchOptions options) override {
    options.refetches = true;
    Fetcher fetcher(query.fields, query.fields.size(), writer, options, connection().context());
    Sql declare = select(query);
    declare.text = "DECLARE weir_rows NO SCROLL CURSOR FOR " + declare.text;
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

  // As psql shows it, which a cast to text is not for every type.
  static std::string as_printed(const std::string& name) {
    return std::format("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", name);
  }

  bool compares_exactly(const Field& /*field*/) const override { return true; }

  std::string value_of(const Field& field) const override {
    const std::string name = quoted(field.column.name);
    const auto known = known_types().find(native(field));
    if (known == known_types().end()) return as_printed(name);
    if (known->first == "money") return name + "::numeric";
    const Type type = known->second;
    if (type == Kind::binary) return field.overridden ? "encode(" + name + ", 'hex')" : name;
    // The driver would drop offsets and eras, and turn infinity into a date.
    return type.is_integer() || type == Kind::text ? name : name + "::text";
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
};

}  // namespace

std::unique_ptr<Dialect> connect_postgres(ConnectionString settings, const Context& context) {
  // UseDeclareFetch would put a cursor of the driver's round every statement.
  for (const char* keyword : {"UseDeclareFetch", "LFConversion", "BoolsAsChar", "UpdatableCursors", "Parse"})
    settings.set(keyword, "0");
  settings.set("ByteaAsLongVarBinary", "1");
  return std::make_unique<Postgres>(settings, context);
}

}  // namespace weir::odbc
