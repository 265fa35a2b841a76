#include "plugins/lib/mysql_sql/session.hpp"

#include <format>

namespace weir::mysql_sql {

std::optional<Rows> Session::rows_if_allowed(const std::string& statement) try {
  return rows(statement);
} catch (const Error& error) {
  if (error.status() != WEIR_CONFIG) throw;
  return std::nullopt;
}

std::string set_up(Session& session) {
  // A load takes as long as its table needs. Only MariaDB reads the first comment, and only MySQL the second.
  session.rows(
      "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 86400 "
      "/*M! , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */");
  session.rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  // A proxy may run each statement on another thread, so any of the user's counts. A balancer may lead to
  // another server, of which nothing can be told.
  const std::string server = "CRC32(CONCAT(@@hostname, @@port))";
  return std::format(R"(
      SELECT {} <> {} OR COUNT(*) > 0, '' FROM information_schema.processlist
      WHERE id <> CONNECTION_ID() AND user = SUBSTRING_INDEX(USER(), '@', 1) AND command <> 'Sleep'
        AND COALESCE(state, '') NOT REGEXP '(to|from) (net|client)$|has sent all binlog')",
                     server, session.row("SELECT " + server).at(0));
}

std::vector<Dataset> list_tables(Session& session) {
  std::vector<Dataset> datasets;
  for (const auto& row : session.rows(R"(SELECT table_schema, table_name, table_type, table_rows
      FROM information_schema.tables WHERE table_type <> 'SEQUENCE' AND IF(DATABASE() IS NULL,
        table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema'), BINARY table_schema = DATABASE())
      ORDER BY 1, 2)")) {
    datasets.emplace_back(row[0], row[1], row[2] == "VIEW" ? WEIR_DATASET_VIEW : 0U).estimated_rows =
        parse_number<int64_t>(row[3]).value_or(0);
  }
  return datasets;
}

std::string is_table(const std::string& database, const std::string& table) {
  return std::format("table_schema = {} AND table_name = {}", literal(database), literal(table));
}

std::string comparable(const Column& column) {
  const std::string name = identifier(column.name);
  return column.type.is_text() ? std::format("CAST(CONVERT({} USING utf8mb4) AS BINARY)", name) : name;
}

}  // namespace weir::mysql_sql
