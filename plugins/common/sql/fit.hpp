// Finds values that a database would cut, round or replace without a word.
#pragma once

#include "plugins/common/sql/dialect.hpp"

namespace weir::sql {

// Throws for the first. `stored` has the table's columns, with their native types.
void check_fit(const Dialect& dialect, const Schema& stored, const Schema& columns, const Batch& batch);

}  // namespace weir::sql
