// What `describe` tells of a table besides its columns.
#pragma once

#include "plugins/lib/postgres_sql/catalog.hpp"

namespace weir::postgres_sql {

// See `details` in WeirDataset.
std::string details_of(Session& session, const TableFacts& table);

// Gives WEIR_META_DIGITS to those columns of the table that are numbers without digits.
void survey_numbers(Session& session, const TableFacts& table, Schema& columns);

}  // namespace weir::postgres_sql
