#include "plugins/iceberg/database.hpp"
#include "plugins/lib/sql_client/watchdog.hpp"

#include <libpq-fe.h>
#include <sqlite3.h>

#include <filesystem>

namespace weir::iceberg {

Database open_sqlite(const std::string& path, bool read_only) {
  constexpr int wait_milliseconds = 30'000;
  std::error_code reported_below;
  if (!read_only)
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_below);
  const bool stands_in = read_only && !std::filesystem::exists(path, reported_below);
  sqlite3* opened = nullptr;
  // Even a reader may have to roll back what a killed writer left.
  const int status = sqlite3_open_v2(stands_in ? ":memory:" : path.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  const std::shared_ptr<sqlite3> connection(opened, sqlite3_close);
  const auto failure = [connection, path] {
    const int code = sqlite3_errcode(connection.get());
    return Error(code == SQLITE_BUSY ? WEIR_RETRY : WEIR_CONFIG,
                 "the catalog " + path + ": " + sqlite3_errmsg(connection.get()));
  };
  if (status != SQLITE_OK) throw failure();
  sqlite3_busy_timeout(opened, wait_milliseconds);

  return [connection, failure](const std::string& text, const std::vector<std::string>& values) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection.get(), text.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
      if (std::string_view(sqlite3_errmsg(connection.get())).starts_with("no such table"))
        return Result{.lacks_table = true};
      throw failure();
    }
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared, sqlite3_finalize);
    for (size_t i = 0; i < values.size(); ++i)
      sqlite3_bind_text(prepared,
                        sqlite3_bind_parameter_index(prepared, ("$" + std::to_string(i + 1)).c_str()),
                        values[i].c_str(), -1, nullptr);
    const int step = sqlite3_step(prepared);
    if (step == SQLITE_ROW)
      return Result{.value =
                        string_or_empty(reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0)))};
    if (step != SQLITE_DONE) throw failure();
    return Result{.changed = sqlite3_changes(connection.get())};
  };
}

Database open_postgres(const std::string& url, const Context& context) {
  // The url comes last, so that its own settings win.
  const std::array names{"connect_timeout", "tcp_user_timeout", "client_encoding", "dbname",
                         static_cast<const char*>(nullptr)};
  const std::array settings{"10", "60000", "UTF8", url.c_str(), static_cast<const char*>(nullptr)};
  const std::shared_ptr<PGconn> connection(PQconnectdbParams(names.data(), settings.data(), 1), PQfinish);
  const auto message = [connection] {
    return "the catalog: " + std::string(trimmed(PQerrorMessage(connection.get())));
  };
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    const PGPing server = PQpingParams(names.data(), settings.data(), 1);
    throw Error(server == PQPING_REJECT || server == PQPING_NO_RESPONSE ? WEIR_RETRY : WEIR_CONFIG,
                message());
  }
  PQsetNoticeProcessor(connection.get(), [](void*, const char*) {}, nullptr);

  // The catalog's statements take no time.
  const auto watchdog = std::make_shared<Watchdog>(context, std::vector{PQsocket(connection.get())});
  watchdog->set_probe([] { return false; });

  return [connection, watchdog, message](const std::string& text, const std::vector<std::string>& values) {
    std::vector<const char*> pointers;
    for (const auto& value : values) pointers.push_back(value.c_str());
    const Watchdog::Wait wait(*watchdog);
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecParams(connection.get(), text.c_str(), static_cast<int>(pointers.size()), nullptr,
                     pointers.data(), nullptr, nullptr, 0),
        PQclear);
    if (PQresultStatus(result.get()) == PGRES_TUPLES_OK)
      return PQntuples(result.get()) > 0 ? Result{.value = PQgetvalue(result.get(), 0, 0)} : Result();
    if (PQresultStatus(result.get()) == PGRES_COMMAND_OK)
      return Result{.changed = parse_number<int64_t>(PQcmdTuples(result.get())).value_or(0)};
    if (!watchdog->verdict().empty()) throw retry_error("the catalog: " + watchdog->verdict());
    const std::string state = string_or_empty(PQresultErrorField(result.get(), PG_DIAG_SQLSTATE));
    if (state == "42P01") return Result{.lacks_table = true};
    // A lost connection, a deadlock, a shutdown, or two that create the catalog's tables at once.
    const bool is_transient = PQstatus(connection.get()) != CONNECTION_OK || state.starts_with("40") ||
                              state.starts_with("57") || state == "23505" || state == "42P07" ||
                              state == "42710";
    throw Error(is_transient ? WEIR_RETRY : WEIR_CONFIG, message());
  };
}

}  // namespace weir::iceberg
