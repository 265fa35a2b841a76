// A query's rows, from the binary protocol into batches.
#pragma once

#include "plugins/lib/binlog/values.hpp"
#include "plugins/mysql/connection.hpp"

namespace weir::mysql {

// Emits these columns of `from`, which is what follows FROM, without a schema.
void select_rows(Connection& connection, const Schema& columns, const std::string& from,
                 ZeroDates& zero_dates, const Output& out);

}  // namespace weir::mysql
