// Inserts rows through arrays of parameters.
#pragma once

#include "plugins/lib/sql_target/link.hpp"
#include "plugins/odbc/connection.hpp"

namespace weir::odbc {

std::unique_ptr<sql::Loader> array_loader(Connection& connection, sql::Link& link, const sql::Load& load);

}  // namespace weir::odbc
