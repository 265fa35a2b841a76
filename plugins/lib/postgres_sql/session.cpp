#include "plugins/lib/postgres_sql/session.hpp"

#include <format>

namespace weir::postgres_sql {

std::string Session::value(const std::string& statement, const Parameters& parameters) {
  const Rows found = rows(statement, parameters);
  return found.empty() ? "" : found[0].at(0);
}

// A pooler may run each transaction in another process, so behind one any of the role's counts. A balancer
// may lead to another server, of which nothing can be told unless it is newer than the connection.
std::string probe_maker(int announced_pid) {
  return std::format(R"(SELECT format($probe$
      SELECT (pg_postmaster_start_time() <> %L AND pg_postmaster_start_time() < %L OR count(*) > 0)::int,
        string_agg(nullif(array_to_string(pg_blocking_pids(pid), ', '), ''), ', ')
      FROM pg_stat_activity WHERE wait_event_type IS DISTINCT FROM 'Client' AND pid <> pg_backend_pid() AND %s$probe$,
      pg_postmaster_start_time(), now(), CASE WHEN {} = pg_backend_pid() THEN 'pid = ' || pg_backend_pid()
        ELSE 'datname = current_database() AND usename = session_user' END))",
                     announced_pid);
}

Option row_security_option() {
  return Option::boolean(
      "row_security",
      "On PostgreSQL: read only the rows that row security shows the role, in place of failing");
}

std::string set_row_security(const Selection& wanted) {
  return std::format("SET row_security = {}", parse_object(wanted.options).value("row_security", false));
}

std::string row_security_advice(std::string_view message) {
  if (message.find("affected by row-level security") == std::string_view::npos) return "";
  return "; give the role BYPASSRLS, or set 'source: {row_security: true}' on the dataset to copy only the "
         "rows that the role sees";
}

}  // namespace weir::postgres_sql
