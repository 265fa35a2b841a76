// A table's comments, and its indexes other than the key's. See WeirDetails.
#pragma once

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

// By column, with "" for the table.
using Comments = std::map<std::string, std::string>;
Comments comments_of(File& file, const duck::TableName& table);
void set_comments(File& file, const duck::TableName& table, const Comments& comments);

std::string details_of(File& file, const duck::TableName& table, const Schema& columns);
void set_details(File& file, const Context& context, const Table& table, const Json& details,
                 const Json& former);
// DuckDB alters no table that has an index. They come back with the table's next details.
// Returns whether there were any.
bool drop_other_indexes(File& file, const duck::TableName& table);

}  // namespace weir::duckdb
