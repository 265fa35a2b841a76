// Inserts rows through arrays of parameters.
#pragma once

#include "plugins/lib/sql_target/session.hpp"
#include "plugins/odbc/connection.hpp"

namespace weir::odbc {

std::unique_ptr<sql::Loader> array_loader(Connection& connection, sql::Session& session,
                                          const sql::LoadTarget& load);

}  // namespace weir::odbc
