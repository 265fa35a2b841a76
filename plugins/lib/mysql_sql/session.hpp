// A connection to MySQL or MariaDB, through their own client library or through ODBC: how it is set up, and what
// both ask of the catalog.
#pragma once

#include <weir/dataset.hpp>

namespace weir::mysql_sql {

// "" for NULL.
using Rows = std::vector<std::vector<std::string>>;

class Session {
 public:
  virtual ~Session() = default;

  // For small results, and for statements without one.
  virtual Rows rows(const std::string& statement) = 0;

  // Of a statement that always gives one.
  std::vector<std::string> row(const std::string& statement) { return std::move(rows(statement).at(0)); }
  // Nothing if the server refuses, for want of a privilege or of the table.
  std::optional<Rows> rows_if_allowed(const std::string& statement);
};

inline std::string identifier(std::string_view name) { return enclosed(name, '`'); }
// It means the same under every sql_mode.
inline std::string literal(std::string_view text) { return "_utf8mb4 X'" + to_hex(text) + "'"; }

inline constexpr const char* begin_snapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

// Puts it in UTC, and lifts its limits. Gives a statement for Watchdog::set_probe_by_query.
std::string set_up(Session& session);
// The tables and views of the session's database, or of all if it has none.
std::vector<Dataset> list_tables(Session& session);
// For the information schema, whose names compare without case.
std::string is_table(const std::string& database, const std::string& table);
// A column's values, in a form that sorts as Weir sorts them.
std::string comparable(const Column& column);

}  // namespace weir::mysql_sql
