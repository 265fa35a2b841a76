// Digests of ranges of keys, which the source and the target make alike. See WeirDigests.
#pragma once

#include <weir/digests.hpp>

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

// SQL that holds for the table's rows in those ranges. See WeirSelection.key_ranges.
std::string in_key_ranges(const TableFacts& table, const std::string& key_ranges);

// `where` is "", or a WHERE clause.
void digest_ranges(Connection& connection, Catalog& catalog, const Selection& wanted,
                   const std::string& where, const BatchVisitor& visit);

}  // namespace weir::postgres
