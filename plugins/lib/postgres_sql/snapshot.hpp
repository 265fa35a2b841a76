// The transaction that a table is read in, and the parts that read a large one side by side.
#pragma once

#include "plugins/lib/postgres_sql/catalog.hpp"

namespace weir::postgres_sql {

// A snapshot that is older than a TRUNCATE or a rewrite sees an empty table. At this level a statement takes
// its own snapshot after its locks, whatever the role's default is.
inline constexpr const char* begin_single_read = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY";
// For statements that must see one moment. The table, if there is one and it may be, is locked first.
std::string begin_snapshot(const std::optional<TableFacts>& table);
// For a snapshot that another connection has exported.
std::string import_snapshot(const std::string& snapshot);
std::string import_snapshot(const std::string& snapshot, const TableFacts& table);
// Whether the locked table of that name is another, or has other files, than the open snapshot knows.
bool was_rewritten(Session& session, const std::string& sql_name, uint32_t oid);

// A condition for each part, on a range of the table's pages. Just one, unless the table is large.
std::vector<std::string> split_by_pages(Session& session, const TableFacts& table, int64_t most_parts);
// Returns the statement by which another connection sees what the session does. `begin` starts the session's
// transaction, or is "" if it has one.
std::string share_snapshot(Session& session, const TableFacts& table, const std::string& begin);

}  // namespace weir::postgres_sql
