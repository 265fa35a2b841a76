#include "plugins/mysql/connection.hpp"

#include <errmsg.h>
#include <fcntl.h>
#include <mysql.h>
#include <sys/socket.h>
#include <unistd.h>

#include <format>
#include <future>

#include "plugins/lib/http/certificates.hpp"

namespace weir::mysql {
namespace {

using Handle = std::shared_ptr<MYSQL>;

// A server that is full, shutting down or gone, or a session that it has ended.
bool is_disconnection(unsigned code) {
  constexpr std::array<unsigned, 20> codes{1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1226, 1927,
                                           2002, 2003, 2005, 2006, 2012, 2013, 2055, 3032, 3169, 4031};
  return std::ranges::count(codes, code) > 0;
}

Handle open_handle(const Address& address, const Address::Host& host, unsigned seconds) {
  using enum Address::Tls;
  static const int started = mysql_server_init(0, nullptr, nullptr);
  const Handle handle(started == 0 ? mysql_init(nullptr) : nullptr, mysql_close);
  if (!handle) throw std::bad_alloc();
  const auto set = [&](mysql_option option, auto value) { mysql_options(handle.get(), option, &value); };
  const auto set_text = [&](mysql_option option, const std::string& text) {
    if (!text.empty()) mysql_options(handle.get(), option, text.c_str());
  };
  set(MYSQL_OPT_CONNECT_TIMEOUT, seconds);
  set(MYSQL_OPT_PROTOCOL, unsigned{address.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET});
  // Otherwise the server could ask for any file of this machine's.
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  // An update in the log has two rows, each of up to 1 GiB.
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, size_t{3} << 30U);
  set_text(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(address.tls != disabled));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(address.tls == verified));
  if (address.tls == verified) set_text(MYSQL_OPT_SSL_CA, address.authority_file);
  if (address.tls != disabled) {
    set_text(MYSQL_OPT_SSL_CERT, address.certificate_file);
    set_text(MYSQL_OPT_SSL_KEY, address.key_file);
  }
  mysql_options4(handle.get(), MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "weir");
  mysql_real_connect(handle.get(), address.socket.empty() ? host.name.c_str() : "localhost",
                     address.user.c_str(), address.password.c_str(), null_if_empty(address.database),
                     host.port, null_if_empty(address.socket), 0);
  return handle;
}

SqlType type_of(const MYSQL_FIELD& field) {
  static const std::map<enum_field_types, const char*> names{
      {MYSQL_TYPE_TINY, "tinyint"},  {MYSQL_TYPE_SHORT, "smallint"},    {MYSQL_TYPE_INT24, "mediumint"},
      {MYSQL_TYPE_LONG, "int"},      {MYSQL_TYPE_LONGLONG, "bigint"},   {MYSQL_TYPE_FLOAT, "float"},
      {MYSQL_TYPE_DOUBLE, "double"}, {MYSQL_TYPE_YEAR, "year"},         {MYSQL_TYPE_DATE, "date"},
      {MYSQL_TYPE_TIME, "time"},     {MYSQL_TYPE_DATETIME, "datetime"}, {MYSQL_TYPE_TIMESTAMP, "timestamp"},
      {MYSQL_TYPE_JSON, "json"},     {MYSQL_TYPE_GEOMETRY, "geometry"}, {MYSQL_TYPE_NULL, "text"},
      {MYSQL_TYPE_NEWDATE, "date"}};
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  // An expression may not know how many digits of a second it has.
  if (field.type == MYSQL_TYPE_TIME) return {"time", {std::to_string(std::min(field.decimals, 6U))}};
  if (names.contains(field.type)) return {names.at(field.type), {}, is_unsigned};
  if (field.type == MYSQL_TYPE_BIT) return {"bit", {std::to_string(field.length)}};
  if (field.type == MYSQL_TYPE_NEWDECIMAL) {
    // The length counts the sign and the point.
    const uint64_t digits = field.length - (is_unsigned ? 0 : 1) - (field.decimals > 0 ? 1 : 0);
    return {"decimal", {std::to_string(digits), std::to_string(field.decimals)}};
  }
  MARIADB_CONST_STRING own{};
  mariadb_field_attr(&own, &field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME);
  if (own.length > 0) return {std::string(own.str, own.length)};
  return {field.charsetnr == binary_collation ? "blob" : "text"};
}

}  // namespace

class Connection::Prepared {
 public:
  Prepared(Connection& connection, const std::string& query)
      : connection_(connection), statement_(mysql_stmt_init(connection.handle_.get()), mysql_stmt_close) {
    connection.context_.throw_if_cancelled();
    if (!statement_) throw std::bad_alloc();
    check(mysql_stmt_prepare(statement_.get(), query.c_str(), query.size()));
  }

  void execute() { check(mysql_stmt_execute(statement_.get())); }

  // The rows were read past the library, which would otherwise wait for them.
  void finish() {
    connection_.handle_->status = MYSQL_STATUS_READY;
    statement_->state = MYSQL_STMT_FETCH_DONE;
  }

  std::vector<ResultField> fields() const {
    std::vector<ResultField> found;
    for (const MYSQL_FIELD& field : std::span(statement_->fields, statement_->field_count))
      found.push_back({field.name, static_cast<WireType>(field.type), type_of(field)});
    return found;
  }

 private:
  void check(int status) const {
    if (status != 0)
      throw connection_.failure(mysql_stmt_errno(statement_.get()), mysql_stmt_error(statement_.get()));
  }

  Connection& connection_;
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_;
};

Connection::Connection(const Address& address, Context context, Purpose purpose)
    : address_(address), context_(std::move(context)), is_probe_(purpose == Purpose::probe) {
  for (std::string* file : {&address_.authority_file, &address_.certificate_file, &address_.key_file}) {
    if (file->empty()) continue;
    *file = context_.resolve(*file);
    if (access(file->c_str(), R_OK) != 0) throw config_error("url: cannot read " + shown(*file));
  }
  if (address_.tls == Address::Tls::verified && address_.authority_file.empty())
    address_.authority_file = trusted_certificates(false);
  connect();
  if (address_.tls >= Address::Tls::required && mysql_get_ssl_cipher(handle_.get()) == nullptr)
    throw config_error("the server does not offer TLS, which the url's ssl-mode asks for");
  flavour_ = mariadb_connection(handle_.get()) != 0 ? Flavour::mariadb : Flavour::mysql;
  id_ = mysql_thread_id(handle_.get());
  watchdog_ = std::make_unique<Watchdog>(context_, std::vector{mysql_get_socket(handle_.get())});
  // The first statements take no time.
  watchdog_->set_probe([] { return false; });
  if (is_probe_) return;
  // A follower may not use it for days, and a slow target holds it up inside a snapshot.
  rows(
      "SET NAMES utf8mb4, sql_mode = '', autocommit = 1, wait_timeout = 2147483, sql_quote_show_create = 1 "
      "/*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */");
  watchdog_->set_probe_by_query([to = address_, probe = mysql_sql::set_up(*this), with = context_] {
    return Connection(to, with, Purpose::probe).row(probe);
  });
  socket_ = fcntl(mysql_get_socket(handle_.get()), F_DUPFD_CLOEXEC, 0);
}

Connection::~Connection() {
  if (socket_ >= 0) close(socket_);
}

void Connection::connect() {
  for (const Address::Host& host : std::vector(address_.hosts)) {
    // On a thread that a cancel can leave behind.
    std::packaged_task<Handle()> attempt(
        [to = address_, host, seconds = is_probe_ ? 10U : 30U] { return open_handle(to, host, seconds); });
    auto connected = attempt.get_future();
    std::thread(std::move(attempt)).detach();
    while (connected.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
      context_.throw_if_cancelled();
    handle_ = connected.get();
    address_.hosts = {host};
    if (!is_disconnection(mysql_errno(handle_.get()))) break;
  }
  if (mysql_errno(handle_.get()) != 0) throw failure();
}

ServerError Connection::failure(unsigned code, const char* message) const {
  if (context_.cancelled()) return {cancelled_error(), 0};
  if (has_given_way_) return {retry_error("its read has given way to a migration at the source"), code};
  const std::string verdict = watchdog_ ? watchdog_->verdict() : "";
  std::string text = verdict.empty() ? std::format("{} (error {})", printable(message), code) : verdict;
  std::ranges::replace(text, '\n', ' ');
  if (code == ServerError::log_unreadable) {
    // Until then, even a new position lies before the transactions that have no id.
    const bool needs_id = text.find("anonymous transaction") != std::string::npos;
    text = std::format("the server cannot send its log from Weir's position: {}; {}run with --reload", text,
                       needs_id ? "let it commit a transaction with gtid_mode ON, and then " : "");
  }
  const bool is_tls_cut = code == CR_SSL_CONNECTION_ERROR && watchdog_;
  if (!verdict.empty() || is_disconnection(code) || is_tls_cut)
    return {
        retry_error("the connection failed: " + text + "; check that the server is up and can be reached"),
        code};
  constexpr unsigned deadlock = 1213;
  const bool passes = code == deadlock || code == ServerError::lock_timeout ||
                      code == ServerError::interrupted || code == ServerError::table_changed;
  return {passes ? retry_error(text) : config_error(text), code};
}

ServerError Connection::failure() const {
  return failure(mysql_errno(handle_.get()), mysql_error(handle_.get()));
}

Rows Connection::rows(const std::string& statement) {
  context_.throw_if_cancelled();
  const Watchdog::Wait wait(*watchdog_);
  std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(nullptr, mysql_free_result);
  const auto submit = [&] {
    if (mysql_real_query(handle_.get(), statement.c_str(), statement.size()) == 0)
      result.reset(mysql_store_result(handle_.get()));
  };
  // The host would take a probe's statement for the one that is waited for.
  is_probe_ ? submit() : context_.timed(statement, submit);
  if (mysql_errno(handle_.get()) != 0) throw failure();
  Rows all;
  for (MYSQL_ROW values = nullptr; result && (values = mysql_fetch_row(result.get())) != nullptr;) {
    const auto* lengths = mysql_fetch_lengths(result.get());
    auto& texts = all.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
      texts.emplace_back(values[i] != nullptr ? values[i] : "", lengths[i]);
  }
  return all;
}

std::vector<ResultField> Connection::describe(const std::string& query) {
  std::vector<ResultField> fields;
  stream(query + " LIMIT 0", [&](auto found) { fields = std::move(found); }, [](std::string_view) {});
  return fields;
}

void Connection::stream(const std::string& query, const std::function<void(std::vector<ResultField>)>& start,
                        const std::function<void(std::string_view)>& take_row) {
  std::optional<Prepared> statement;
  context_.timed(query, [&] {
    const Watchdog::Wait wait(*watchdog_);
    statement.emplace(*this, query).execute();
  });
  // Closing a statement gets no answer, so it need not wait for the rows that a failure leaves unread.
  statement->finish();
  try {
    start(statement->fields());
    for (std::string_view packet; (packet = receive()).starts_with('\0');) take_row(packet.substr(1));
  } catch (...) {
    // Unless the server has ended the result itself, the connection is of no more use.
    if (mysql_errno(handle_.get()) == 0) shutdown(socket_, SHUT_RDWR);
    throw;
  }
}

void Connection::use_server_mode(bool does) {
  rows(does ? "SET sql_mode = @@global.sql_mode" : "SET sql_mode = ''");
}

void Connection::send_command(uint8_t command, std::string_view arguments) {
  const Watchdog::Wait wait(*watchdog_);
  if (handle_->methods->db_command(handle_.get(), static_cast<enum_server_command>(command),
                                   std::to_address(arguments.begin()), arguments.size(), 1, nullptr) != 0)
    throw failure();
}

std::string_view Connection::receive() {
  const Watchdog::Wait wait(*watchdog_);
  const auto size = mysql_net_read_packet(handle_.get());
  // Its mark of a failure has only 32 bits.
  if (static_cast<uint32_t>(size) == UINT32_MAX) throw failure();
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

// The server notices a closed connection only when it next sends something.
void Connection::cancel() noexcept try {
  shutdown(socket_, SHUT_RDWR);
  std::packaged_task<void()> request([to = address_, statement = std::format("KILL QUERY {}", id_)] {
    const Handle other = open_handle(to, to.hosts.front(), 1);
    if (mysql_errno(other.get()) == 0) mysql_query(other.get(), statement.c_str());
  });
  const auto done = request.get_future();
  std::thread(std::move(request)).detach();
  done.wait_for(std::chrono::seconds(1));
} catch (const std::exception& error) {
  context_.verbose(error.what());
}

}  // namespace weir::mysql
