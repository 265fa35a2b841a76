// Decides how a commit is written. docs/internals/apply.md follows one batch through it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weir::apply {

// All that the decision depends on.
struct Facts {
  // The settings, and the run.
  bool merges = false;
  bool soft_deletes = false;
  bool ignores_deletes = false;
  bool dated = false;  // A column dates the history.
  bool truncates_backdated = false;
  bool reload = false;
  bool first_load = false;
  bool mends = false;       // A backfill's rows come, and only those that differ are written.
  bool takes_turn = false;  // In the reload of a shared table.
  bool sweeps = false;      // At the end of that reload.
  // The first dataset of its shared table may have removed its rows, and no version.
  bool follows_reload = false;
  bool is_keyless = false;

  // The tables.
  bool has_history = false;
  bool has_change_table = false;
  bool has_journal = false;
  bool logs_in_main = false;
  bool marks_deletes = false;  // Deletes are soft, or were when the table got its column for them.
  bool replaces = false;       // The commit starts by clearing the main table.
  bool tables_exist = false;
  bool main_is_fresh = false;
  bool history_is_fresh = false;
  bool history_is_current = false;
  bool fed_before = false;
  bool feed_has_all_columns = false;

  // The feed.
  bool is_ordered = false;
  bool unique_keys = false;
  bool precedes_feed = false;  // See WEIR_FEED_PRECEDES.
  bool may_repeat = false;
  bool is_incomplete = false;  // See WEIR_FEED_INCOMPLETE.
  bool has_sequences = false;
  bool has_times = false;
  bool orders_by_feed = false;  // It is dated, and the feed tells which of a row and a delete came first.
  bool has_old_keys = false;
  bool has_unchanged_marks = false;
  bool has_partial_rows = false;

  // The commit so far.
  bool went_direct = false;
  bool has_spooled = false;
  bool has_pushed_feed = false;  // Its rows are in the target, and count as spooled.
  bool has_snapshots = false;
  bool lists_unseen = false;  // See WEIR_SNAPSHOT_LISTS_UNSEEN.
  bool has_stored_snapshot = false;

  // It is a reload that compares with the stored rows, and does not clear them.
  bool reloads() const { return reload && !replaces && tables_exist; }
  // History starts, or starts again, from the main table.
  bool seeds() const { return has_history && !history_is_current; }
  bool closes_orphans() const { return follows_reload && has_history && !takes_turn && !reload && !dated; }
  // A merge has to know the stored rows of the keys that it touches.
  bool reads_stored_rows() const {
    return has_history || has_change_table || has_journal || soft_deletes || has_partial_rows || mends;
  }
  // A whole read must leave the main table right, even if someone has made it differ from the open versions.
  bool doubts_main() const { return has_history && has_snapshots; }
  // Otherwise the open versions are taken for the main table's rows.
  bool reads_main() const {
    return !has_history || reloads() || seeds() || marks_deletes || mends || follows_reload || doubts_main();
  }
  // The stored rows say what the shortcut writes, and not only the journal.
  bool shortcut_compares() const { return has_history || soft_deletes; }
};

// Whether a merge can write each row as it comes, with no look at another row or at the stored ones.
bool can_merge_directly(const Facts& facts);
// Whether the last row of each key is all that counts, so that the rows can wait in memory.
bool can_merge_in_memory(const Facts& facts);
// Whether the rows can go to the target as they come, for it to take the shortcut.
bool can_push_feed(const Facts& facts);

enum class Path : uint8_t {
  direct,       // The rows have gone to the target already, so there is no step.
  log,          // The rows are appended, with their operations.
  net_rows,     // Rows without a key are added and removed by their values.
  last_change,  // The last change of each key is written, whatever is stored.
  timeline,     // The changes are put in order with what is stored, and what differs is written.
};

class Commit;

struct Step {
  std::string_view name;  // Also that of its file in sql/.
  bool is_wanted = true;
  void (*run)(Commit&) = nullptr;  // Without one, the step is just the statements of its file.
};

struct Plan {
  Path path = Path::direct;
  std::vector<Step> first;
  std::vector<Step> for_each_partition;
  std::vector<Step> last;
};

// It has only the steps that are wanted.
Plan plan_commit(const Facts& facts);

}  // namespace weir::apply
