// What is asked of PostgreSQL alike through libpq and through ODBC.
#pragma once

#include <weir/dataset.hpp>
#include <weir/options.hpp>

#include <algorithm>
#include <cstdint>
#include <format>
#include <string>
#include <weir/values.hpp>

namespace weir::postgres_sql {

// A partition's rows come with its parent's. Another database may give a table the same oid, but hardly in
// the same transaction, which the row of a system column keeps.
inline constexpr const char* list_tables = R"(
    SELECT n.nspname, c.relname, (c.relkind IN ('v', 'm'))::int, greatest(c.reltuples, 0)::bigint,
      concat_ws(' ', (SELECT oid FROM pg_database WHERE datname = current_database()), c.oid, c.reltype,
        (SELECT xmin FROM pg_attribute WHERE attrelid = c.oid AND attnum = -1))
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2)";

inline std::vector<Dataset> listed_tables(const std::vector<std::vector<std::string>>& rows) {
  std::vector<Dataset> datasets;
  for (const auto& row : rows) {
    Dataset& dataset = datasets.emplace_back(row[0], row[1], row[2] == "1" ? WEIR_DATASET_VIEW : 0U);
    dataset.estimated_rows = parse_number<int64_t>(row[3]).value_or(0);
    dataset.id = row[4];
  }
  return datasets;
}

// A role's limits are meant for an application's statements, and a load takes as long as its table needs.
inline constexpr const char* lift_timeouts =
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SELECT set_config(name, '0', "
    "false) "
    "FROM unnest('{transaction_timeout, idle_session_timeout}'::text[]) AS name WHERE current_setting(name, "
    "true) <> '0'";

// Gives one value: a statement, for another connection, that tells whether the server is at work for this
// one, and which processes hold a lock that it waits for. A pooler may run each transaction in another
// process, so behind one any of the role's counts. A balancer may lead to another server, of which nothing
// can be told unless it is newer than the connection. `announced_pid` is the one that the handshake gave,
// which a pooler makes up, or 0 if the driver does not tell.
inline std::string probe_maker(int announced_pid) {
  return std::format(R"(SELECT format($probe$
      SELECT (pg_postmaster_start_time() <> %L AND pg_postmaster_start_time() < %L OR count(*) > 0)::int,
        string_agg(nullif(array_to_string(pg_blocking_pids(pid), ', '), ''), ', ')
      FROM pg_stat_activity WHERE wait_event_type IS DISTINCT FROM 'Client' AND pid <> pg_backend_pid() AND %s$probe$,
      pg_postmaster_start_time(), now(), CASE WHEN {} = pg_backend_pid() THEN 'pid = ' || pg_backend_pid()
        ELSE 'datname = current_database() AND usename = session_user' END))",
                     announced_pid);
}

inline constexpr uint32_t first_user_oid = 16384;

// SQL for a text that changes when the type's values are spelt otherwise though none was written: the
// attributes of the composites in it, and the labels of its enums. A new label only adds to its end.
inline std::string spelling_of_type(const std::string& type) {
  return std::format(R"(CASE WHEN {0} >= {1} THEN (
      WITH RECURSIVE parts(id) AS (
        SELECT {0} UNION SELECT part FROM parts JOIN pg_type t ON t.oid = id, LATERAL (
          SELECT unnest(ARRAY[t.typelem, t.typbasetype, (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)]
            || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0))) AS inside(part)
        WHERE part >= {1}),
      types AS (SELECT array_agg(id) AS ids FROM parts)
      SELECT concat(
        (SELECT string_agg(f.attnum || ':' || f.atttypid, ',' ORDER BY f.attrelid, f.attnum)
         FROM pg_type t JOIN pg_attribute f ON f.attrelid = t.typrelid AND f.attnum > 0 WHERE t.oid = ANY (ids)), ';',
        (SELECT string_agg(e.oid || ':' || e.xmin || ',', '' ORDER BY e.oid) FROM pg_enum e WHERE enumtypid = ANY (ids)))
      FROM types) END)",
                     type, first_user_oid);
}

// As psql and the log spell it, which a cast to text does not for every type.
inline std::string as_printed(const std::string& value) {
  return std::format("CASE WHEN num_nulls({0}) = 0 THEN format('%s', {0}) END", value);
}

inline constexpr const char* begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

// A snapshot that is older than a TRUNCATE or a rewrite sees an empty table, so the lock comes first.
inline std::string begin_locked(const std::string& table) {
  return std::format("{}; LOCK {} IN ACCESS SHARE MODE", begin_snapshot, table);
}

// Waiting for the lock would let the statement that is ahead in its queue empty the table.
inline std::string join_snapshot(const std::string& snapshot_literal, const std::string& table) {
  return std::format("{}; SET TRANSACTION SNAPSHOT {}; LOCK {} IN ACCESS SHARE MODE NOWAIT", begin_snapshot,
                     snapshot_literal, table);
}

inline Option row_security_option() {
  return Option::boolean(
      "row_security",
      "On PostgreSQL: read only the rows that row security shows the role, in place of failing");
}

// A policy that hides rows would make them look deleted. With this off, the server refuses the read.
inline std::string set_row_security(const Selection& wanted) {
  return std::format("SET row_security = {}", parse_object(wanted.options).value("row_security", false));
}

inline std::string row_security_advice(std::string_view message) {
  if (message.find("affected by row-level security") == std::string_view::npos) return "";
  return "; give the role BYPASSRLS, or set 'source: {row_security: true}' on the dataset to copy only the "
         "rows "
         "that the role sees";
}

// A table's pages, shared out among the parts of a read.
class PageSplit {
 public:
  // Older servers would scan the whole table for each part.
  static constexpr int least_server_version = 140'000;

  PageSplit() = default;
  PageSplit(int64_t pages, int64_t most_parts)
      : parts_(std::clamp<int64_t>(pages / least_pages, 1, most_parts)), pages_per_part_(pages / parts_) {}

  uint32_t parts() const { return static_cast<uint32_t>(parts_); }

  std::string condition_of(uint32_t part) const {
    std::string condition = "true";
    if (part > 0) condition += std::format(" AND ctid >= '({},0)'", part * pages_per_part_);
    if (part + 1 < parts_) condition += std::format(" AND ctid < '({},0)'", (part + 1) * pages_per_part_);
    return condition;
  }

 private:
  static constexpr int64_t least_pages = 4096;

  int64_t parts_ = 1;
  int64_t pages_per_part_ = 0;
};

}  // namespace weir::postgres_sql
