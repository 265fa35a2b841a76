// Says which values a database would refuse, or would cut, round or replace without a word.
#pragma once

#include "plugins/lib/sql_target/dialect.hpp"

namespace weir::sql {

// Adds WEIR_META_LIMITS to columns that have their native types.
Schema with_limits(const Dialect& dialect, Schema columns);

}  // namespace weir::sql
