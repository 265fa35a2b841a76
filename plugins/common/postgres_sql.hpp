// What is asked of PostgreSQL alike through libpq and through ODBC.
#pragma once

#include <weir/dataset.hpp>
#include <weir/options.hpp>

#include <algorithm>
#include <cstdint>
#include <format>
#include <string>

namespace weir::postgres_sql {

// Schema, name, whether it is a view, and about how many rows it has. A partition's rows come with its
// parent's.
inline constexpr const char* list_tables = R"(
    SELECT n.nspname, c.relname, (c.relkind IN ('v', 'm'))::int, greatest(c.reltuples, 0)::bigint
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2)";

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
