// What PostgreSQL can tell a watermark, through libpq and through ODBC alike.
#pragma once

#include <weir/dataset.hpp>
#include <weir/json.hpp>

#include <format>

#include "plugins/lib/postgres_sql/queries.hpp"
#include "plugins/lib/sql_client/open_transactions.hpp"

namespace weir::postgres_sql {

// Under this name a connection only reads, so no watermark waits for it.
inline constexpr const char* reader_name = "weir reader";

class Facts {
 public:
  using Rows = std::vector<std::vector<std::string>>;
  // Runs a statement, in which `mark` stands for the one parameter, if there is one.
  using Ask = std::function<Rows(const std::string& statement, const std::vector<std::string>& parameters)>;

  Facts(Ask ask, std::string mark) : ask_(std::move(ask)), mark_(std::move(mark)) {}

  // See WEIR_SELECTION_FACTS. `table` is empty for a query. It must be called outside a transaction.
  Json of(const std::string& table) {
    // The rows of a standby, a foreign table and a materialized view were written somewhere else.
    const auto row = ask_(std::format(R"(
        SELECT (extract(epoch FROM now()) * 1000000)::bigint,
          (SELECT extract(epoch FROM min((t AT TIME ZONE reset_val) - (t AT TIME ZONE 'UTC')))::int
           FROM pg_settings, (VALUES (now()), (now() + interval '1 hour')) AS times(t) WHERE name = 'TimeZone'),
          pg_postmaster_start_time() || ' ' || (SELECT oid FROM pg_database WHERE datname = current_database()),
          (NOT pg_is_in_recovery() AND has_table_privilege('pg_locks', 'SELECT')
           AND has_table_privilege('pg_stat_activity', 'SELECT') AND NOT EXISTS (
             SELECT FROM pg_class WHERE oid = to_regclass(nullif({}, '')) AND relkind IN ('f', 'm')))::int)",
                                      mark_),
                          {table})
                         .at(0);
    Json facts{{"clock", parse_number<int64_t>(row[0]).value()},
               {"utc_offset", parse_number<int64_t>(row[1]).value_or(0)},
               {"instance", row[2]}};
    if (row[3] == "1") facts["open"] = open_.lasting([&] { return list_open(); });
    return facts;
  }

  // See WEIR_META_REVISION.
  void mark_revisions(Schema& columns, const std::string& table) {
    auto found = table.empty() ? std::map<std::string, std::string>() : revisions(table);
    const std::string otherwise = table.empty() ? revision_of_queries() : "";
    for (Column& column : columns) column.metadata[WEIR_META_REVISION] = found[column.name] + otherwise;
  }

 private:
  // A row of the catalog gets a new xmin with each change to it. Among those is SET NOT
  // NULL, which migrations run just after they have filled the column in.
  std::map<std::string, std::string> revisions(const std::string& table) {
    std::map<std::string, std::string> found;
    for (const auto& row : ask_(std::format(R"(
        SELECT a.attname, md5(concat_ws(' ', c.oid, CASE WHEN c.relkind <> 'm' THEN c.relfilenode END, a.attnum, a.xmin,
          (SELECT oid FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum),
          (SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN'),
          {}))
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.oid = to_regclass({}) AND a.attnum > 0)",
                                            spelling_of_type("a.atttypid"), mark_),
                                {table}))
      found[row[0]] = row[1];
    return found;
  }

  // There is no telling which tables a query reads, but a renamed label is the one migration that neither
  // changes a type nor a table.
  std::string revision_of_queries() {
    return ask_("SELECT coalesce(md5(string_agg(enumlabel, ' ' ORDER BY oid)), '') FROM pg_enum", {})
        .at(0)
        .at(0);
  }

  // Every transaction locks its own virtual id, which any role can see, even before it has written. One that
  // is prepared meanwhile moves from the first list to the second.
  OpenTransactions::Names list_open() {
    OpenTransactions::Names names;
    for (const auto& row : ask_(std::format(R"(
        SELECT pid || ' ' || virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE locktype = 'virtualxid' AND mode = 'ExclusiveLock' AND pid <> pg_backend_pid()
          AND datname = current_database() AND usesysid IS NOT NULL AND application_name NOT IN ('{}', 'pg_dump')
        UNION ALL SELECT 'prepared ' || transaction FROM pg_prepared_xacts WHERE database = current_database())",
                                            reader_name),
                                {}))
      names.insert(row[0]);
    return names;
  }

  Ask ask_;
  std::string mark_;
  OpenTransactions open_;
};

}  // namespace weir::postgres_sql
