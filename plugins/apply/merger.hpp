// Merges one commit's spooled changes into the main table, its history, its change table and its journal.
#pragma once

#include "plugins/apply/change_log.hpp"

namespace weir::apply {

// Whether a merge has to know the stored rows of the keys that it touches.
bool reads_stored_rows(const Settings& settings, const Tables& tables, const Spool& spool);

// Returns the counts, unless it is the target that knows them.
std::optional<Counts> merge(Workshop& shop, Tables& tables, Spool& spool, uint32_t feed_flags,
                            const Output& out);

}  // namespace weir::apply
