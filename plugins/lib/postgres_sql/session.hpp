// A connection to PostgreSQL, through libpq or through ODBC: how it is set up, and what its failures mean.
#pragma once

#include <weir/dataset.hpp>
#include <weir/options.hpp>

namespace weir::postgres_sql {

// "" for NULL.
using Rows = std::vector<std::vector<std::string>>;
using Parameters = std::vector<std::string>;

class Session {
 public:
  virtual ~Session() = default;

  // $1, $2 and so on stand for the parameters. ODBC binds them as text, so cast them to any other type.
  virtual Rows rows(const std::string& statement, const Parameters& parameters = {}) = 0;
  // The same for a query that comes again and again, and costs more to plan than to run. It must read no user's table.
  virtual Rows prepared_rows(const std::string& statement, const Parameters& parameters) {
    return rows(statement, parameters);
  }
  // Such as 160000.
  virtual int server_version() const = 0;

  // Of a statement that always gives one.
  std::vector<std::string> row(const std::string& statement, const Parameters& parameters = {}) {
    return std::move(rows(statement, parameters).at(0));
  }
  // The first value, or "".
  std::string value(const std::string& statement, const Parameters& parameters = {});
};

inline std::string identifier(std::string_view name) { return enclosed(name, '"'); }
inline std::string literal(std::string_view text) { return enclosed(text, '\''); }

// Under this name a connection only reads, so no watermark waits for it.
inline constexpr const char* reader_name = "weir reader";

// Fixes how values are spelt, and lifts a role's timeouts, since a load takes as long as its table needs.
inline constexpr const char* session_settings = R"(
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SELECT set_config(name, '0', false) FROM unnest('{transaction_timeout, idle_session_timeout}'::text[]) AS name
    WHERE current_setting(name, true) <> '0')";

// Gives one value: a statement, for another connection, that tells whether the server is at work for this
// one, and which processes hold a lock that it waits for. `announced_pid` is the one that the handshake gave,
// which a pooler makes up, or 0 if the driver does not tell.
std::string probe_maker(int announced_pid);

Option row_security_option();
// A policy that hides rows would make them look deleted. With this off, the server refuses the read.
std::string set_row_security(const Selection& wanted);
// To follow the server's message, or "".
std::string row_security_advice(std::string_view message);

inline bool is_disconnection(std::string_view state) {
  return state.starts_with("08") || state.starts_with("57P");
}
// The SQLSTATE of a deadlock, a full server, or something that is in use or locked.
inline bool is_transient(std::string_view state) {
  return state.starts_with("40") || state == "53300" || state == "55006" || state == "55P03";
}

}  // namespace weir::postgres_sql
