#include "plugins/lib/postgres_sql/snapshot.hpp"

#include <format>

namespace weir::postgres_sql {

constexpr const char* repeatable_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

std::string begin_snapshot(const std::optional<TableFacts>& table) {
  if (!table || !table->may_lock) return repeatable_read;
  return std::format("{}; LOCK {} IN ACCESS SHARE MODE", repeatable_read, table->sql_name);
}

std::string import_snapshot(const std::string& snapshot) {
  return std::format("{}; SET TRANSACTION SNAPSHOT {}", repeatable_read, literal(snapshot));
}

std::string import_snapshot(const std::string& snapshot, const TableFacts& table) {
  return std::format("{}; LOCK {} IN ACCESS SHARE MODE", import_snapshot(snapshot), table.sql_name);
}

// The catalog's tables are read as of the snapshot, but these functions and a COPY see the present.
bool was_rewritten(Session& session, const std::string& sql_name, uint32_t oid) {
  return session.value(R"(
      SELECT $1::regclass <> $2::oid OR EXISTS (SELECT FROM pg_class WHERE relfilenode <> pg_relation_filenode(oid)
        AND oid = ANY(ARRAY(SELECT $2::oid UNION SELECT relid FROM pg_partition_tree($2::oid)))))",
                       {sql_name, std::to_string(oid)}) == "t";
}

std::vector<std::string> split_by_pages(Session& session, const TableFacts& table, int64_t most_parts) {
  constexpr int64_t least_pages = 4096;
  // Older servers would scan the whole table for each part.
  if (most_parts < 2 || session.server_version() < 140'000 || !table.may_lock || table.has_heirs ||
      table.has_odd_partition)
    return {"true"};
  const std::string size = session.value(R"(
      SELECT max(pg_relation_size(id)) / current_setting('block_size')::int
      FROM (SELECT $1::regclass UNION SELECT relid FROM pg_partition_tree($1::regclass)) AS tables(id))",
                                         {table.sql_name});
  const int64_t pages = parse_number<int64_t>(size).value_or(0);
  const int64_t parts = std::clamp<int64_t>(pages / least_pages, 1, most_parts);
  std::vector<std::string> conditions{"true"};
  for (int64_t part = 1; part < parts; ++part) {
    const int64_t first_page = part * (pages / parts);
    conditions.back() += std::format(" AND ctid < '({},0)'", first_page);
    conditions.push_back(std::format("ctid >= '({},0)'", first_page));
  }
  return conditions;
}

std::string share_snapshot(Session& session, const TableFacts& table, const std::string& begin) {
  // In one call, since psqlodbc puts later statements in subtransactions, which cannot export a snapshot.
  session.rows(begin + "; SELECT set_config('weir.snapshot', pg_export_snapshot(), true)");
  // Waiting for the lock would let the statement that is ahead in its queue empty the table.
  return import_snapshot(session.value("SELECT current_setting('weir.snapshot')"), table) + " NOWAIT";
}

}  // namespace weir::postgres_sql
