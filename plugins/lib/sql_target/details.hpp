// A table's comments, and its indexes other than the key's. See WeirDetails.
#pragma once

#include <weir/context.hpp>

#include "plugins/lib/sql_target/session.hpp"

namespace weir::sql {

void set_details(Session& session, const Context& context, const Table& table, const Json& details,
                 const Json& former);
// Before a column changes its type, which such an index may not suit. They come back with the table's next details.
void drop_other_indexes(Session& session, const Table& table);

}  // namespace weir::sql
