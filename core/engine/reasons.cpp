#include "core/engine/reasons.hpp"

#include "core/engine/shared_reload.hpp"

namespace weir::core {

std::string Reasons::to_reload(bool& table_is_missing) {
  const auto stored = std::ranges::find(state_.tables, main_role, &OwnedTable::role);
  const bool moved = stored != state_.tables.end() && session_.naming().identity(stored->table) !=
                                                          session_.naming().identity(plan_.main.table);
  if (moved) {
    // The old tables stay the pipeline's, for `weir drop`.
    for (OwnedTable& owned : state_.tables) owned.role.clear();
    state_.column_names.clear();
    state_.checkpoints.erase(last_stage_id);
    return "its table is now " + plan_.main.table.full_name();
  }
  const bool was_keyless = state_.left_out && stored != state_.tables.end() && stored->key.empty();
  if (plan_.is_watched() && plan_.merges() && state_.left_out && was_keyless != plan_.is_keyless_feed())
    return was_keyless ? "it has a key now" : "it has lost its key";
  if (plan_.is_stale() && !(plan_.backfills() && can_compare() && state_.loaded &&
                            (has_definition(state_, plan_) || options_.reload)))
    return plan_.dataset.note;
  if (plan_.settings.write == Write::none) return "";
  table_is_missing =
      (state_.loaded || session_.find_owned(plan_.main.table)) && !target_.describe(plan_.main.table);
  if (table_is_missing) return "the table " + plan_.main.table.full_name() + " is missing";
  table_is_missing = was_emptied();
  if (table_is_missing) return "someone has emptied the table " + plan_.main.table.full_name();
  if (state_.pending == Pending::reload) return "its table was made anew";
  if (must_backfill_by_reload()) return to_backfill();
  if (std::string reason = to_lead(); !reason.empty()) return reason;
  if (state_.partial && (state_.partial->definition != load_definition(plan_) || !suits_ranges(plan_)))
    return "its columns or settings changed before its first load was complete";
  return state_.loaded && state_.fingerprint.is_null() && plan_.follows_source()
             ? "it has no position in the source"
             : "";
}

std::string Reasons::to_lead() const {
  if (!peers_.leads(plan_) || (plan_.backfills() && can_compare())) return "";
  const SharedReload reload(session_, target_, plan_, peers_, options_);
  const std::string asker = reload.asker();
  if ((state_.turn.empty() && asker.empty()) || !reload.can_end()) return "";
  if (state_.turn.empty()) return asker + " needs that";
  return state_.lacks_deletes ? "rows may be gone from its source"
                              : "the reload of its table was not complete";
}

bool Reasons::was_emptied() {
  const bool appends = plan_.settings.write == Write::append;
  if (!is_checked_for_rows(plan_, state_)) return false;
  const auto has_rows = target_.has_rows(plan_.main.table);
  if (!has_rows || !std::exchange(state_.holds_rows, *has_rows) || *has_rows) return false;
  // It may be a queue, whose reader would get every row again.
  if (appends && !options_.reload) {
    throw config_error(
        "someone has emptied the table " + plan_.main.table.full_name() +
        "; run with --reload to fill it again, or set 'on_emptied: continue' if that is meant");
  }
  return true;
}

std::string Reasons::to_backfill() const {
  if (!plan_.backfills() || options_.range) return "";
  if (plan_.is_stale()) return plan_.dataset.note;
  if (!state_.backfill.empty()) return state_.backfill;
  if (!state_.turn.empty() && can_compare()) return "the reload of the table that it shared was not complete";
  for (const auto& name : state_.left_out.value_or(plan_.left_out)) {
    if (std::ranges::count(plan_.left_out, name) == 0)
      return "the column " + shown(name) + " is no longer left out";
  }
  if (state_.loaded && state_.overrides != plan_.overrides) return "its 'types' have changed";
  if (!state_.incomplete_columns.empty())
    return "the column " + shown(state_.incomplete_columns.front()) + " was added";
  std::vector<std::string> changed;
  for (const auto& [name, revision] : plan_.revisions) {
    if (state_.revisions.contains(name) && state_.revisions.at(name) != revision) changed.push_back(name);
  }
  if (changed.empty()) return state_.mending != Mending::no ? unfinished_backfill : "";
  return (changed.size() > 1 ? "its table" : "the column " + shown(changed.front())) +
         " was altered at the source";
}

bool Reasons::can_compare() const {
  return !plan_.shared && !plan_.whole_feed() && target_.component().can_scan();
}

// A migration may have removed keys, and a new snapshot skips the log's deletes.
bool Reasons::must_backfill_by_reload() const {
  return plan_.follows_deletes() && !can_compare() && has_definition(state_, plan_) && !to_backfill().empty();
}

}  // namespace weir::core
