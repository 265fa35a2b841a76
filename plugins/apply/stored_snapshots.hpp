// Lets stored rows take part in a commit as if they had come again. See WEIR_SNAPSHOT_STORED.
#pragma once

#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"

namespace weir::apply {

// Takes from `changes` the rows that they overrule, and keeps a reload from deleting them.
void heed_stored_snapshots(Workshop& shop, Tables& tables, Spool& spool, uint32_t feed_flags);

// Such a commit repeats a feed's past, so of each key only the outcome is a change.
void keep_last_changes(Workshop& shop, const Layout& layout, const Spool& spool);

}  // namespace weir::apply
