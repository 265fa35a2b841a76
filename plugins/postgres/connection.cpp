#include "plugins/postgres/connection.hpp"

#include <poll.h>

#include <future>
#include <thread>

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

using OwnedConnection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

OwnedConnection connect(const Address& address, Connection::Purpose purpose) {
  // What stands before the URL is a default; what follows it wins, unless it is empty.
  const std::array<std::pair<const char*, const char*>, 9> settings{
      {{"connect_timeout", "30"},
       {"fallback_application_name", address.application.c_str()},
       {"keepalives_idle", "60"},
       {"dbname", address.url.c_str()},
       {"dbname", address.database.c_str()},
       {"password", address.password.c_str()},
       {"client_encoding", "UTF8"},
       // PgBouncer refuses this one even if it is false.
       {"replication", purpose == Connection::Purpose::replication ? "database" : ""},
       {"connect_timeout", purpose == Connection::Purpose::probe ? "10" : ""}}};
  std::array<const char*, settings.size() + 1> keywords{};
  std::array<const char*, settings.size() + 1> values{};
  for (size_t i = 0; i < settings.size(); ++i) std::tie(keywords.at(i), values.at(i)) = settings.at(i);
  return {PQconnectdbParams(keywords.data(), values.data(), 1), PQfinish};
}

}  // namespace

Option url_option() {
  return Option::text("url",
                      "Such as postgresql://user:password@host/database, or any other form that libpq takes")
      .required()
      .secret();
}

Option password_option() {
  return Option::text("password", "In place of the URL's, and with no need to escape anything").secret();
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
        "url: expected postgresql://user:password@host/database, with %XX for special characters; or give "
        "the password as 'password'");
}

Connection::Connection(const Address& address, Context context, Purpose purpose)
    : context_(std::move(context)), is_probe_(purpose == Purpose::probe) {
  // On a thread that a cancel can leave behind.
  std::packaged_task<OwnedConnection()> attempt([address, purpose] { return connect(address, purpose); });
  auto connected = attempt.get_future();
  std::thread(std::move(attempt)).detach();
  while (connected.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
    context_.throw_if_cancelled();
  connection_ = connected.get();
  if (PQstatus(connection_.get()) != CONNECTION_OK)
    throw refused(on_one_line(PQerrorMessage(connection_.get())));
  canceller_.reset(PQgetCancel(connection_.get()), PQfreeCancel);
  watchdog_ = std::make_unique<Watchdog>(context_, std::vector{PQsocket(connection_.get())});
  // The first statements take no time.
  watchdog_->set_probe([] { return false; });
  PQsetNoticeProcessor(
      connection_.get(),
      [](void* self, const char* message) {
        static_cast<Connection*>(self)->context_.verbose(on_one_line(message));
      },
      this);
  if (is_probe_) return;
  // A slow target holds up both a COPY and the log, so only the network tells whether Weir is still there.
  // The log spells money as the session does.
  const std::string probe = value(std::format(
      "SET bytea_output = 'hex'; SET standard_conforming_strings = on; SET wal_sender_timeout = 0; "
      "SET tcp_keepalives_idle = 60; {}{}; {}",
      purpose == Purpose::replication ? "SET lc_monetary = 'C'; " : "", postgres_sql::session_settings,
      postgres_sql::probe_maker(PQbackendPID(connection_.get()))));
  watchdog_->set_probe_by_query([address, probe, context = context_] {
    return Connection(address, context, Purpose::probe).row(probe);
  });
}

Error Connection::failure(const PGresult* result) const {
  if (context_.cancelled()) return cancelled_error();
  if (const std::string verdict = watchdog_->verdict(); !verdict.empty()) return lost(verdict);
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
  if (postgres_sql::is_disconnection(state)) return lost(message);
  if (gives_way && state == "55P03")
    return retry_error("another transaction has locked it, or some of its rows",
                       std::chrono::milliseconds(WEIR_RETRY_ALONE));
  // Rivals that create the same thing collide in the catalog.
  const bool collided = state == "42P06" || state == "42P07" || state == "42710" ||
                        field(PG_DIAG_SOURCE_FUNCTION) == "index_check_primary_key" ||
                        (state == "23505" && field(PG_DIAG_SCHEMA_NAME) == "pg_catalog");
  // A sender can move its slot past the log that it is still reading. The next one starts further on, and a
  // slot that has really lost its log is refused before that.
  const bool overtaken = field(PG_DIAG_SOURCE_FUNCTION) == "CheckXLogRemoved" ||
                         field(PG_DIAG_SOURCE_FUNCTION) == "WalSndSegmentOpen";
  if (collided || overtaken || postgres_sql::is_transient(state)) return retry_error(message);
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
  const Watchdog::Wait wait(*watchdog_);
  const auto submit = [&] {
    const auto count = static_cast<int>(values.size());
    if (const auto name = prepared_.find(statement); name != prepared_.end()) {
      result =
          PQexecPrepared(connection_.get(), name->second.c_str(), count, values.data(), nullptr, nullptr, 0);
    } else if (values.empty()) {
      result = PQexec(connection_.get(), statement.c_str());
    } else {
      result = PQexecParams(connection_.get(), statement.c_str(), count, nullptr, values.data(), nullptr,
                            nullptr, 0);
    }
  };
  // The host would take a probe's statement for the one that is waited for.
  is_probe_ ? submit() : context_.timed(statement, submit);
  return checked(result);
}

Rows Connection::rows(const std::string& statement, const Parameters& parameters) {
  Rows all;
  visit_rows(statement, parameters, [&](auto row) { all.emplace_back(row.begin(), row.end()); });
  return all;
}

Rows Connection::prepared_rows(const std::string& statement, const Parameters& parameters) {
  if (!prepared_.contains(statement)) {
    const std::string name = "weir_" + std::to_string(prepared_.size());
    execute("PREPARE " + name + " AS " + statement);
    prepared_.emplace(statement, name);
  }
  return rows(statement, parameters);
}

void Connection::visit_rows(const std::string& statement, const Parameters& parameters,
                            const std::function<void(std::span<const std::string_view>)>& visit) {
  const Result result = run(statement, parameters);
  std::vector<std::string_view> values(static_cast<size_t>(PQnfields(result.get())));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int column = 0; std::cmp_less(column, values.size()); ++column)
      values[static_cast<size_t>(column)] = PQgetvalue(result.get(), row, column);
    visit(values);
  }
}

int64_t Connection::execute(const std::string& statement, const Parameters& parameters) {
  const Result result = run(statement, parameters);
  if (statement == "COMMIT" && std::string_view(PQcmdStatus(result.get())) == "ROLLBACK")
    throw bug_error("a failed transaction was committed");
  return parse_number<int64_t>(PQcmdTuples(result.get())).value_or(0);
}

std::vector<ResultColumn> Connection::describe(const std::string& query) {
  end_copy_in();
  const Watchdog::Wait wait(*watchdog_);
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
  const Watchdog::Wait wait(*watchdog_);
  checked(PQexec(connection_.get(), "ROLLBACK"));
}

// The request takes a connection of its own, which may hang too.
void Connection::cancel() noexcept try {
  std::packaged_task<void()> request([canceller = canceller_] {
    std::array<char, 256> ignored{};
    PQcancel(canceller.get(), ignored.data(), ignored.size());
  });
  const auto done = request.get_future();
  std::thread(std::move(request)).detach();
  done.wait_for(std::chrono::seconds(1));
} catch (const std::exception& error) {
  context_.verbose(error.what());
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

Connection::Message Connection::receive() {
  const Watchdog::Wait wait(*watchdog_);
  return take_message(true);
}

Connection::Message Connection::receive_asking(const std::function<void()>& ask) {
  const Watchdog::Wait wait(*watchdog_);
  while (true) {
    if (Message message = receive_within(std::chrono::milliseconds(50)); !message.bytes.empty())
      return message;
    ask();
  }
}

Connection::Message Connection::receive_within(std::chrono::milliseconds quiet) {
  while (true) {
    if (Message message = take_message(false); !message.bytes.empty()) return message;
    context_.throw_if_cancelled();
    // The server sends each change on its own. Taking many at a time spares both ends most of their wake-ups.
    pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
    if (poll(&socket, 1, 0) == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      if (poll(&socket, 1, static_cast<int>(quiet.count())) == 0) return {};
    }
    if (PQconsumeInput(connection_.get()) == 0) throw failure(nullptr);
  }
}

void Connection::send(std::string_view bytes) {
  const Watchdog::Wait wait(*watchdog_);
  if (PQputCopyData(connection_.get(), std::to_address(bytes.begin()), static_cast<int>(bytes.size())) != 1)
    throw failure(nullptr);
}

void Connection::flush() {
  const Watchdog::Wait wait(*watchdog_);
  if (PQflush(connection_.get()) != 0) throw failure(nullptr);
}

void Connection::copy_in(const std::string& statement, std::string_view rows) {
  context_.throw_if_cancelled();
  if (copying_in_ != statement) {
    run(statement, {});
    copying_in_ = statement;
    if (statement.ends_with(binary_format)) send(copy_header);
  }
  constexpr size_t piece = size_t{1} << 16U;
  for (size_t at = 0; at < rows.size(); at += piece) send(rows.substr(at, piece));
}

void Connection::end_copy_in() {
  if (copying_in_.empty()) return;
  if (std::exchange(copying_in_, "").ends_with(binary_format)) send("\xFF\xFF");
  const Watchdog::Wait wait(*watchdog_);
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) throw failure(nullptr);
  finish_copy();
}

}  // namespace weir::postgres
