// Turns what snapshots did not show into deletes.
#pragma once

#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"

namespace weir::apply {

// Adds to `changes` a delete for each row that a snapshot of this commit left out, within `max_deletes`.
void add_snapshot_deletes(Workshop& shop, Tables& tables, Spool& spool, bool unique_keys);

// The same for a reload, which is one snapshot of everything. `stored` is a relation of the stored keys.
void add_reload_deletes(Workshop& shop, const Layout& layout, Spool& spool, const std::string& stored);

}  // namespace weir::apply
