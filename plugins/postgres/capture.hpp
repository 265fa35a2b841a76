// Which tables' changes can be read from the log.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

// Why the table's changes cannot be read, or "". `key` is the manifest's, if it names one.
std::string obstacle_to_capture(const TableFacts& table, const std::vector<std::string>& key);

}  // namespace weir::postgres
