// The usual case of history, which needs no timeline: a key's one change comes after all its stored versions.
#pragma once

#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"

namespace weir::apply {

// Whether nothing but the open version decides what such a change does.
bool can_take_steps(const Settings& settings, Tables& tables, const Spool& spool);

// Writes those changes, against the scratch table `all_versions`, and takes them out of `changes`.
Counts take_steps(Workshop& shop, Tables& tables, const Output& out);

}  // namespace weir::apply
