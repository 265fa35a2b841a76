#include "plugins/postgres/connection.hpp"

#include <poll.h>

#include <thread>

#include "plugins/common/postgres_sql.hpp"
#include "plugins/postgres/wire.hpp"

namespace weir::postgres {
namespace {

std::string on_one_line(std::string_view message) {
  std::string line(trimmed(message));
  std::erase(line, '\t');
  std::ranges::replace(line, '\n', ' ');
  return printable(line);
}

Error lost(const std::string& message) {
  return retry_error("the connection failed: " + message +
                     "; check that the server is up and can be reached");
}

// libpq gives no SQLSTATE for a failure to connect.
Error refused(const std::string& message) {
  for (const char* words : {"authentication failed", "does not exist", "no password", "pg_hba",
                            "permission denied", "must be superuser", "invalid "}) {
    if (message.find(words) != std::string::npos) return config_error(message);
  }
  return lost(message);
}

}  // namespace

Option url_option() {
  return Option::text("url",
                      "Such as postgresql://user:password@host/database, or any other form that libpq takes")
      .required()
      .secret();
}

void check_url(const std::string& url) {
  // Its own message would quote the text, password and all.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  // A bare @ or / in a password leaves its rest in these, which libpq's later messages quote.
  bool is_garbled = !parsed;
  for (const PQconninfoOption* one = parsed.get(); one != nullptr && one->keyword != nullptr; ++one) {
    const std::string keyword = one->keyword;
    const std::string value = string_or_empty(one->val);
    const bool has_at = url.find("://") != std::string::npos &&
                        value.find('@', keyword == "host" ? 1 : 0) != std::string::npos;
    is_garbled = is_garbled || (keyword == "host" && has_at) ||
                 (keyword == "dbname" && has_at && url.find("%40") == std::string::npos) ||
                 (keyword == "port" && value.find_first_not_of("0123456789, ") != std::string::npos);
  }
  if (is_garbled)
    throw config_error(
        "url: expected postgresql://user:password@host/database, with %XX for special characters");
}

Connection::Connection(const Address& address, Context context, Purpose purpose)
    : context_(std::move(context)) {
  // What stands before the URL is a default; what follows it wins.
  const std::array keywords{
      "connect_timeout", "fallback_application_name", "keepalives_idle", "dbname",
      "dbname",          "client_encoding",           "replication",     static_cast<const char*>(nullptr)};
  const std::array values{"30",
                          address.application.c_str(),
                          "60",
                          address.url.c_str(),
                          address.database.c_str(),
                          "UTF8",
                          purpose == Purpose::replication ? "database" : "false",
                          static_cast<const char*>(nullptr)};
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK)
    throw refused(on_one_line(PQerrorMessage(connection_.get())));
  canceller_.reset(PQgetCancel(connection_.get()));
  PQsetNoticeProcessor(
      connection_.get(),
      [](void* self, const char* message) {
        static_cast<Connection*>(self)->context_.verbose(on_one_line(message));
      },
      this);
  // A slow target holds up both a COPY and the log, so only the network tells whether Weir is still there.
  execute(
      "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = "
      "3; "
      "SET bytea_output = 'hex';  SET standard_conforming_strings = on; "
      "SET wal_sender_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET tcp_keepalives_idle = "
      "60");
  // The log spells money as the session does.
  if (purpose == Purpose::replication) execute("SET lc_monetary = 'C'");
}

Error Connection::failure(const PGresult* result) const {
  if (context_.cancelled()) return cancelled_error();
  const auto field = [&](char code) {
    return on_one_line(string_or_empty(PQresultErrorField(result, code)));
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  if (state.empty()) return lost(on_one_line(PQerrorMessage(connection_.get())));
  std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
  for (const char code : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (!field(code).empty()) message += "; " + field(code);
  }
  message += " (SQLSTATE " + state + ")" + postgres_sql::row_security_advice(message);
  if (state.starts_with("08") || state.starts_with("57P")) return lost(message);
  // Rivals that create the same thing collide in the catalog.
  const bool collided = state == "42P06" || state == "42P07" || state == "42710" ||
                        field(PG_DIAG_SOURCE_FUNCTION) == "index_check_primary_key" ||
                        (state == "23505" && field(PG_DIAG_SCHEMA_NAME) == "pg_catalog");
  if (collided || state.starts_with("40") || state == "53300" || state == "55006" || state == "55P03")
    return retry_error(message);
  return state.starts_with("22") || state.starts_with("23") ? data_error(message) : config_error(message);
}

Connection::Result Connection::checked(PGresult* result) {
  Result owned(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) throw failure(result);
  return owned;
}

Connection::Result Connection::run(const std::string& statement, const Parameters& parameters) {
  end_copy_in();
  context_.throw_if_cancelled();
  std::vector<const char*> values;
  for (const auto& parameter : parameters) values.push_back(parameter.c_str());
  PGresult* result = nullptr;
  context_.timed(statement, [&] {
    result = values.empty()
                 ? PQexec(connection_.get(), statement.c_str())
                 : PQexecParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                                nullptr, values.data(), nullptr, nullptr, 0);
  });
  return checked(result);
}

Rows Connection::rows(const std::string& statement, const Parameters& parameters) {
  const Result result = run(statement, parameters);
  Rows all(static_cast<size_t>(PQntuples(result.get())));
  for (int row = 0; std::cmp_less(row, all.size()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      all[static_cast<size_t>(row)].emplace_back(PQgetvalue(result.get(), row, column));
  }
  return all;
}

std::string Connection::value(const std::string& statement, const Parameters& parameters) {
  const Rows found = rows(statement, parameters);
  return found.empty() ? "" : found[0].at(0);
}

int64_t Connection::execute(const std::string& statement, const Parameters& parameters) {
  const Result result = run(statement, parameters);
  if (statement == "COMMIT" && std::string_view(PQcmdStatus(result.get())) == "ROLLBACK")
    throw bug_error("a failed transaction was committed");
  return parse_number<int64_t>(PQcmdTuples(result.get())).value_or(0);
}

std::vector<ResultColumn> Connection::describe(const std::string& query) {
  end_copy_in();
  checked(PQprepare(connection_.get(), "", query.c_str(), 0, nullptr));
  const Result result = checked(PQdescribePrepared(connection_.get(), ""));
  std::vector<ResultColumn> columns;
  for (int i = 0; i < PQnfields(result.get()); ++i)
    columns.push_back({PQfname(result.get(), i), PQftype(result.get(), i), PQfmod(result.get(), i)});
  return columns;
}

void Connection::roll_back() {
  // libpq itself fails a COPY that is under way.
  copying_in_.clear();
  checked(PQexec(connection_.get(), "ROLLBACK"));
}

void Connection::cancel() noexcept {
  std::array<char, 256> ignored{};
  PQcancel(canceller_.get(), ignored.data(), ignored.size());
}

void Connection::start_copy(const std::string& statement) { run(statement, {}); }

void Connection::finish_copy() {
  checked(PQgetResult(connection_.get()));
  while (PGresult* rest = PQgetResult(connection_.get())) checked(rest);
}

Connection::Message Connection::take_message(bool may_wait) {
  char* bytes = nullptr;
  const int size = PQgetCopyData(connection_.get(), &bytes, may_wait ? 0 : 1);
  Message message;
  message.memory.reset(bytes);
  if (size > 0) message.bytes = {bytes, static_cast<size_t>(size)};
  if (size == -2) throw failure(nullptr);
  if (size != -1) return message;
  if (may_wait) {
    finish_copy();
    return message;
  }
  checked(PQgetResult(connection_.get()));
  throw lost("the server ended the stream");
}

Connection::Message Connection::receive() { return take_message(true); }

Connection::Message Connection::receive_within(std::chrono::milliseconds wait) {
  if (Message message = take_message(false); !message.bytes.empty()) return message;
  // The server sends each change on its own. Taking many at a time spares both ends most of their wake-ups.
  pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
  if (poll(&socket, 1, 0) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    poll(&socket, 1, static_cast<int>(wait.count()));
  }
  if (PQconsumeInput(connection_.get()) == 0) throw failure(nullptr);
  return take_message(false);
}

void Connection::send(std::string_view bytes) {
  if (PQputCopyData(connection_.get(), std::to_address(bytes.begin()), static_cast<int>(bytes.size())) != 1)
    throw failure(nullptr);
}

void Connection::flush() {
  if (PQflush(connection_.get()) != 0) throw failure(nullptr);
}

void Connection::copy_in(const std::string& statement, std::string_view rows) {
  context_.throw_if_cancelled();
  if (copying_in_ != statement) {
    run(statement, {});
    copying_in_ = statement;
    send(copy_header);
  }
  constexpr size_t piece = size_t{1} << 16U;
  for (size_t at = 0; at < rows.size(); at += piece) send(rows.substr(at, piece));
}

void Connection::end_copy_in() {
  if (std::exchange(copying_in_, "").empty()) return;
  send("\xFF\xFF");
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) throw failure(nullptr);
  finish_copy();
}

}  // namespace weir::postgres
