// A relation's columns and rows, for the source and for the target's scans.
#pragma once

#include <weir/event.hpp>

#include "plugins/trino/cluster.hpp"

namespace weir::trino {

Schema columns_of(Cluster& cluster, const std::string& relation);
// Nothing if there is no such table.
std::optional<Schema> find_columns(Cluster& cluster, const std::string& table);

// The two as text. `summed` is a column's name, or "".
std::vector<std::string> count_and_sum(Cluster& cluster, const std::string& from, const std::string& summed);
// `columns` have their native types, and are those of the relation that `from` calls t.
void read_rows(Cluster& cluster, const Schema& columns, const std::string& from, const Output& out);

}  // namespace weir::trino
