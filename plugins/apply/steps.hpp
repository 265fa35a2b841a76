// The steps that need more than their SQL. The head of each one's file in sql/ says what it does.
#pragma once

#include <weir/schema.hpp>

namespace weir::apply {

class Commit;
class DatasetContext;

// In gathering.cpp
void collect_changes(Commit& commit);
void find_unchanged(Commit& commit);
void reject_repeated_keys(Commit& commit);
void replay_stored_rows(Commit& commit);
void snapshot_deletes(Commit& commit);
void reload_deletes(Commit& commit);
// It has no SQL: it holds a reload to `max_deletes`.
void check_reload(Commit& commit);
void close_orphans(Commit& commit);

// Parts of `sweep`. The first deletes the live rows whose keys the commit has not seen, and counts them.
int64_t delete_unseen(Commit& commit);
void check_removals(Commit& commit, int64_t removed);
inline constexpr const char* unknown_key_warning =
    "a rejected row's key is unknown, so the snapshot removes nothing";

// In shared_reload.cpp
// It has no SQL: it notes the keys of a turn.
void save_keys(Commit& commit);
void sweep(Commit& commit);
// No schema comes for a sweep, so this gives that of the dataset's last feed.
Schema begin_sweep(DatasetContext& dataset);

// In timeline.cpp
void load_stored(Commit& commit);
void drop_stored_repeats(Commit& commit);
// Part of that step: throws if a row of that scratch table has no key.
void refuse_keyless_rows(Commit& commit, const char* table);
void partition(Commit& commit);
void order_new_changes(Commit& commit);
void order_with_stored(Commit& commit);
void warn_of_backdated(Commit& commit);
void reject_late_partial_rows(Commit& commit);
void inherit_values(Commit& commit);

// In writing.cpp
void write_last_changes(Commit& commit);
void write_first_versions(Commit& commit);
void write_main(Commit& commit);
void find_periods(Commit& commit);
void write_history(Commit& commit);
void write_journal(Commit& commit);
void write_log(Commit& commit);

// In shortcut.cpp
void write_next_changes(Commit& commit);
void push_down(Commit& commit);
// It has no SQL: it sends the writes of `push_down`, which must wait until the other keys' rows have been read.
void write_pushed(Commit& commit);

// In net_rows.cpp
void write_net_rows(Commit& commit);

}  // namespace weir::apply
