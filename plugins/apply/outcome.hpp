// From a timeline's `entries` to the writes of each table. Each writes only what differs from what is stored.
#pragma once

#include "plugins/apply/timeline.hpp"

namespace weir::apply {

Counts write_main(Workshop& shop, Tables& tables, const Output& out);
void write_history(Workshop& shop, Tables& tables, const Output& out);
// By alias: those whose change makes a version.
Schema versioned_columns(const History& history, const Layout& layout);
// `has_times` is whether the feed has effective times.
void write_journal(Workshop& shop, Tables& tables, const Timeline& timeline, bool has_times,
                   const Output& out);

// A query, for ChangeLog::add, of the fresh entries that are changes and fit `condition`.
std::string changes_to_log(const Layout& layout, bool may_repeat, const std::string& condition);

// A relation of `entries` from each key's last complete row on, or from its last delete if that ends the row.
std::string deciding_entries(const Settings& settings, const Layout& layout, const std::string& is_partial);

}  // namespace weir::apply
