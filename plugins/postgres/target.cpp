#include "plugins/postgres/target.hpp"

#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/postgres/digests.hpp"
#include "plugins/postgres/native_types.hpp"

namespace weir::postgres {
namespace {

class CopyLoader : public sql::Loader {
 public:
  CopyLoader(Connection& connection, const std::string& into, bool is_binary)
      : connection_(connection),
        statement_("COPY " + into + " FROM STDIN" + std::string(is_binary ? binary_format : "")),
        encode_(is_binary ? encode_rows : encode_rows_as_text) {}
  // A little at a time, so that the server does not run dry while a whole batch is encoded.
  void add(const Batch& batch) override {
    constexpr size_t rows_at_once = 1024;
    for (size_t first = 0; first < batch.rows; first += rows_at_once)
      connection_.copy_in(statement_,
                          encode_(batch.slice(first, std::min(rows_at_once, batch.rows - first))));
  }
  void finish() override { connection_.end_copy_in(); }

 private:
  Connection& connection_;
  std::string statement_;
  std::string (*encode_)(const Batch& batch);
};

Json dialect_for(const Json& options) {
  Json dialect{{"extends", "postgres"}};
  if (options.at("clear") == "truncate")
    dialect.update({{"clear", "TRUNCATE {table}"}, {"is_replaced", nullptr}});
  return dialect;
}

class PostgresSession : public sql::Session {
 public:
  explicit PostgresSession(const Setup& setup)
      : Session(sql::Dialect(dialect_for(setup.options))),
        address_{setup.options.at("url"), setup.options.value("password", ""), setup.database},
        connection_(address_, setup.context) {}

  std::string placeholder(size_t number) const override { return "$" + std::to_string(number); }
  Rows rows(const std::string& statement, const Parameters& parameters) override {
    return connection_.rows(statement, parameters);
  }
  int64_t execute(const std::string& statement, const Parameters& parameters) override {
    return connection_.execute(statement, parameters);
  }
  void roll_back() override {
    may_wait_.reset();
    connection_.roll_back();
  }
  void allow_waits(bool may_wait) override {
    if (std::exchange(may_wait_, may_wait) == may_wait) return;
    connection_.gives_way = true;
    connection_.execute(may_wait ? "RESET lock_timeout" : "SET lock_timeout = '1s'");
  }
  void cancel() noexcept override { connection_.cancel(); }
  bool loads_in_place() const override { return true; }

  Column column_of(const std::string& native) override {
    Column plain = Session::column_of(native);
    return dialect().native_of(plain) == native ? plain : types_.field_for(native).column;
  }
  std::optional<Column> mapped(const Column& column) override { return types_.mapped(column); }
  std::optional<std::string> own_type(const Table& table, const Column& column,
                                      const Column* stored) override {
    return types_.spelling_for(table, column, stored);
  }
  bool loads_own_type(const Column& column) override {
    if (!column.metadata.contains(WEIR_META_SYSTEM)) return false;
    const Form form = types_.field_for(column.meta(WEIR_META_NATIVE)).form;
    return form != Form::money && form != Form::oid;
  }

  // Only the server knows the binary forms of most of its types.
  std::unique_ptr<sql::Loader> loader(const sql::LoadTarget& load) override {
    const auto needs_text = [&](const Column& column) {
      if (!column.metadata.contains(WEIR_META_SYSTEM)) return false;
      const Form form = types_.field_for(column.meta(WEIR_META_NATIVE)).form;
      return form == Form::printed || form == Form::jsonb;
    };
    const bool is_binary = load.table != dialect().name_of(load.destination) ||
                           std::ranges::none_of(load.destination_columns, needs_text);
    return std::make_unique<CopyLoader>(
        connection_, load.table + " (" + dialect().name_list(load.columns) + ")", is_binary);
  }

  void scan(const Table& table, const Schema& columns, const std::string& condition,
            const BatchVisitor& visit) override {
    const std::string name = dialect().name_of(table);
    std::vector<Field> fields =
        catalog_.fields_of("SELECT " + dialect().name_list(columns) + " FROM " + name);
    for (size_t i = 0; i < fields.size(); ++i) {
      // A type that the dialect does not know is described as text.
      if (fields[i].column.type != columns[i].type) fields[i].form = Form::printed;
    }
    RowWriter writer(columns, connection_.context(), sql::scan_output(table, visit));
    copy_out(connection_, fields, condition.empty() ? name : name + " WHERE " + condition, writer);
  }

  std::string in_key_ranges(const Table& table, const std::string& key_ranges) override {
    Selection named;
    named.schema_name = table.schema_name;
    named.name = table.name;
    return postgres::in_key_ranges(catalog_.table_of(named), key_ranges);
  }
  void digest(const Selection& table, const Json& where, const BatchVisitor& visit) {
    digest_ranges(connection_, catalog_, table, where_clause(where, identifier, literal), visit);
  }

  void read(const std::string& query, const Schema& columns, const BatchVisitor& visit) override {
    RowWriter writer(columns, connection_.context(), sql::scan_output({}, visit));
    copy_out(connection_, catalog_.fields_of(query), "(" + query + ") AS q", writer);
  }

 private:
  Address address_;
  Connection connection_;
  Catalog catalog_{connection_};
  NativeTypes types_{connection_, address_};
  std::optional<bool> may_wait_ = true;  // A rollback may undo the setting.
};

}  // namespace

About PostgresTarget::about() {
  return {.name = "postgres",
          .summary = "Tables in PostgreSQL",
          .capabilities = sql::sql_target_capabilities | WEIR_EXTENDED_TYPES,
          .options = {url_option(), password_option(),
                      Option::choice("clear",
                                     "With delete, a reload removes only the rows that differ; truncate is "
                                     "quicker, but readers wait for it",
                                     {"delete", "truncate"})
                          .by_default("delete")}};
}

void PostgresTarget::validate(const Json& options) { check_url(options.at("url")); }

PostgresTarget::PostgresTarget(const Setup& setup)
    : SqlTarget(setup, std::make_unique<PostgresSession>(setup)) {}

void PostgresTarget::digest(const Selection& table, const Json& where, const BatchVisitor& visit) {
  static_cast<PostgresSession&>(session()).digest(table, where, visit);
}

}  // namespace weir::postgres
