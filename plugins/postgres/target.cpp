#include "plugins/postgres/target.hpp"

#include "plugins/postgres/catalog.hpp"
#include "plugins/postgres/copy_format.hpp"

namespace weir::postgres {
namespace {

class CopyLoader : public sql::Loader {
 public:
  CopyLoader(Connection& connection, std::string statement)
      : connection_(connection), statement_(std::move(statement)) {}
  // A little at a time, so that the server does not run dry while a whole batch is encoded.
  void add(const Batch& batch) override {
    constexpr size_t rows_at_once = 1024;
    for (size_t first = 0; first < batch.rows; first += rows_at_once)
      connection_.copy_in(statement_,
                          encode_rows(batch.slice(first, std::min(rows_at_once, batch.rows - first))));
  }
  void finish() override { connection_.end_copy_in(); }

 private:
  Connection& connection_;
  std::string statement_;
};

Json dialect_for(const Json& options) {
  Json dialect{{"extends", "postgres"}};
  if (options.at("clear") == "truncate") dialect["clear"] = "TRUNCATE {table}";
  return dialect;
}

class PostgresSession : public sql::Session {
 public:
  explicit PostgresSession(const Setup& setup)
      : Session(sql::Dialect(dialect_for(setup.options))),
        connection_({setup.options.at("url"), setup.options.value("password", ""), setup.database},
                    setup.context) {}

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

  std::unique_ptr<sql::Loader> loader(const sql::LoadTarget& load) override {
    return std::make_unique<CopyLoader>(
        connection_,
        "COPY " + load.table + " (" + dialect().name_list(load.columns) + ") FROM STDIN (FORMAT binary)");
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

 private:
  Connection connection_;
  Catalog catalog_{connection_};
  std::optional<bool> may_wait_ = true;  // A rollback may undo the setting.
};

}  // namespace

About PostgresTarget::about() {
  return {
      .name = "postgres",
      .summary = "Tables in PostgreSQL",
      .capabilities = sql::sql_target_capabilities,
      .options = {url_option(), password_option(),
                  Option::choice("clear",
                                 "How a reload empties a table; truncate is quicker, but readers wait for it",
                                 {"delete", "truncate"})
                      .by_default("delete")}};
}

void PostgresTarget::validate(const Json& options) { check_url(options.at("url")); }

PostgresTarget::PostgresTarget(const Setup& setup)
    : SqlTarget(setup, std::make_unique<PostgresSession>(setup)) {}

}  // namespace weir::postgres
