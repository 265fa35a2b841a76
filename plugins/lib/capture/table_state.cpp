#include "plugins/lib/capture/table_state.hpp"

#include "plugins/lib/columns/widening.hpp"

namespace weir::capture {

void TableState::read_from(const Json& checkpoint) {
  outdated = checkpoint.value("outdated", "");
  backfill_due = checkpoint.value("backfill_due", "");
  if (checkpoint.contains("backfill")) backfill = checkpoint.at("backfill").get<BackfillProgress>();
  may_have_missed_deletes = checkpoint.value("missed_deletes", false);
}

void TableState::write_to(Json& checkpoint) const {
  if (!outdated.empty()) checkpoint["outdated"] = outdated;
  if (!backfill_due.empty()) checkpoint["backfill_due"] = backfill_due;
  if (backfill) checkpoint["backfill"] = *backfill;
  if (may_have_missed_deletes) checkpoint["missed_deletes"] = true;
}

void TableState::begin_read(const Selection& wanted) {
  if (!wanted.is(WEIR_SELECTION_BACKFILL)) {
    if (std::exchange(backfill, std::nullopt)) backfill_due = "its backfill was not complete";
  } else if (!std::exchange(backfill_due, "").empty() || !backfill || wanted.is(WEIR_SELECTION_AGAIN)) {
    backfill.emplace();
  }
}

void TableState::give_up(std::string reason) {
  if (outdated.empty()) outdated = std::move(reason);
}

void TableState::note_truncate(const Selection& wanted) {
  if (!wanted.is(WEIR_SELECTION_AT_ONCE)) backfill.reset();
}

bool TableState::can_be_backfilled(const Stage& stage) const {
  return backfill && stage.is_announced && !stage.is_paused && !is_stale();
}

uint32_t TableState::prepare_checkpoint(const Selection& wanted, const Stage& stage) {
  if (!backfill && backfill_due.empty()) may_have_missed_deletes = false;
  // A backfill is complete only once the catalog has been compared with the position.
  const bool is_partial = backfill || (wanted.is(WEIR_SELECTION_BACKFILL) && !stage.is_announced);
  return (is_stale() || stage.is_paused || (is_partial && stage.is_finished) ? WEIR_CHECKPOINT_STALE : 0U) |
         (is_partial ? WEIR_CHECKPOINT_PARTIAL : 0U);
}

bool breaks_feed(const Selection& wanted, Type from, Type to) {
  return !wanted.is(WEIR_SELECTION_EVERY_CHANGE) && is_lossy(from, to);
}

Error foreign_checkpoint_error() {
  return config_error(
      "the checkpoint is not one of this source's; change only the position in one that 'weir state show "
      "--json' prints");
}

Error went_back_error(const std::string& sign) {
  return config_error(
      sign +
      ", as after a restore from a backup. The target may have rows that the source has lost; "
      "once you have saved any that you need, run with --reload");
}

}  // namespace weir::capture
