// A snapshot has no order, so of the rows that share a key none can win. All of them are bad rows.
#pragma once

#include "plugins/apply/spool.hpp"

namespace weir::apply {

// Takes them out of the scratch table `changes`, so that the stored rows of their keys stay as they are.
void reject_repeated_keys(Workshop& shop, const Layout& layout, Spool& spool, const Output& out);

}  // namespace weir::apply
