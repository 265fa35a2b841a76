#include "plugins/lib/postgres_sql/facts.hpp"

#include <format>

#include "plugins/lib/postgres_sql/types.hpp"

namespace weir::postgres_sql {

Json Facts::of(const std::string& table) {
  // The rows of a standby, a foreign table and a materialized view were written somewhere else.
  const auto row = session_.row(R"(
      SELECT (extract(epoch FROM now()) * 1000000)::bigint,
        (SELECT extract(epoch FROM min((t AT TIME ZONE reset_val) - (t AT TIME ZONE 'UTC')))::int
         FROM pg_settings, (VALUES (now()), (now() + interval '1 hour')) AS times(t) WHERE name = 'TimeZone'),
        pg_postmaster_start_time() || ' ' || (SELECT oid FROM pg_database WHERE datname = current_database()),
        (NOT pg_is_in_recovery() AND has_table_privilege('pg_locks', 'SELECT')
         AND has_table_privilege('pg_stat_activity', 'SELECT') AND NOT EXISTS (
           SELECT FROM pg_class WHERE oid = to_regclass(nullif($1, '')) AND relkind IN ('f', 'm')))::int)",
                                {table});
  Json facts{{"clock", parse_number<int64_t>(row[0]).value()},
             {"utc_offset", parse_number<int64_t>(row[1]).value_or(0)},
             {"instance", row[2]}};
  if (row[3] == "1") facts["open"] = open_.lasting([&] { return list_open(); });
  return facts;
}

// A row of the catalog gets a new xmin with each change to it. Among those is SET NOT NULL, which migrations
// run just after they have filled the column in.
void Facts::mark_revisions(Schema& columns, const std::string& table) {
  // There is no telling which tables a query reads, but a renamed label is the one migration that neither
  // changes a type nor a table.
  const std::string of_query =
      table.empty()
          ? session_.value("SELECT coalesce(md5(string_agg(enumlabel, ' ' ORDER BY oid)), '') FROM pg_enum")
          : "";
  for (Column& column : columns) column.metadata[WEIR_META_REVISION] = of_query;
  if (table.empty()) return;
  const std::string query = std::format(R"(
      SELECT a.attname, md5(concat_ws(' ', c.oid, CASE WHEN c.relkind <> 'm' THEN c.relfilenode END, a.attnum, a.xmin,
        (SELECT oid FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
        (SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN'),
        {}))
      FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
      WHERE c.oid = to_regclass($1) AND a.attnum > 0)",
                                        spelling_of_type("a.atttypid"));
  for (const auto& row : session_.prepared_rows(query, {table})) {
    if (const auto place = columns.find(row[0])) columns[*place].metadata[WEIR_META_REVISION] = row[1];
  }
}

// Every transaction locks its own virtual id, which any role can see, even before it has written. One that
// is prepared meanwhile moves from the first list to the second.
OpenTransactions::Names Facts::list_open() {
  const std::string query = std::format(R"(
      SELECT pid || ' ' || virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND pid <> pg_backend_pid()
        AND datname = current_database() AND usesysid IS NOT NULL AND application_name NOT IN ('{}', 'pg_dump')
      UNION ALL SELECT 'prepared ' || transaction FROM pg_prepared_xacts WHERE database = current_database())",
                                        reader_name);
  OpenTransactions::Names names;
  for (const auto& row : session_.rows(query)) names.insert(row[0]);
  return names;
}

}  // namespace weir::postgres_sql
