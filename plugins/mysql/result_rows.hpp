// A query's rows, from the binary protocol into batches.
#pragma once

#include "plugins/mysql/connection.hpp"
#include "plugins/mysql/values.hpp"

namespace weir::mysql {

// Emits these columns of `from`, which is what follows FROM, without a schema.
void select_rows(Connection& connection, const Schema& columns, const std::string& from, ZeroDates& zero_dates,
                 const Output& out);

}  // namespace weir::mysql
