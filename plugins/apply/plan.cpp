#include "plugins/apply/plan.hpp"

#include <algorithm>

#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

void add(std::vector<Step>& steps, const std::vector<Step>& more) {
  for (const Step& step : more) {
    if (step.is_wanted) steps.push_back(step);
  }
}

// These make `changes`: the feed's own, and the deletes that its snapshots imply.
std::vector<Step> gathering(const Facts& is) {
  const bool has_order = is.is_ordered || is.dated || is.has_sequences;
  return {
      {"collect_changes", true, collect_changes},
      {"find_unchanged", is.lists_unseen, find_unchanged},
      {"reject_repeated_keys", !has_order && !is.unique_keys, reject_repeated_keys},
      {"replay_stored_rows", is.has_stored_snapshot, replay_stored_rows},
      {"snapshot_deletes", is.has_snapshots || is.reload, snapshot_deletes},
      {"drop_superseded", is.has_stored_snapshot && !is.reload && !is.dated && !is.has_sequences},
      {"close_orphans", is.closes_orphans(), close_orphans},
      {"save_keys", is.takes_turn, save_keys},
      {"sweep", is.sweeps, sweep},
  };
}

// These settle which entries of `timeline` count, and with what values.
std::vector<Step> settling(const Facts& is, bool of_net_reload = false) {
  // Before a truncation, since a row that turns out bad must drop no versions.
  const bool inherits_early = is.has_partial_rows && is.truncates_backdated;
  const bool inherits_late = is.has_partial_rows && !is.truncates_backdated;
  const bool orders = is.orders_by_feed && !of_net_reload;
  return {
      {"reject_late_partial_rows", inherits_early, reject_late_partial_rows},
      {"inherit_values", inherits_early, inherit_values},
      {"truncate_backdated", is.truncates_backdated},
      {"date_reload", of_net_reload && is.has_history},
      {"order_around_deletes", orders},
      {"warn_of_backdated", is.dated && !is.reload, warn_of_backdated},
      {"drop_redelivered", is.has_journal},
      {"reject_late_partial_rows", inherits_late, reject_late_partial_rows},
      {"inherit_values", inherits_late, inherit_values},
      // The row that would have brought a key back may have been rejected.
      {"order_around_deletes", orders && inherits_late},
  };
}

// Whether write_next_changes.sql may take the usual keys.
bool has_shortcut(const Facts& is) {
  const bool is_plain_commit =
      !is.reload && !is.replaces && !is.first_load && !is.seeds() && !is.mends && !is.follows_reload;
  const bool has_plain_rules = !is.dated && !is.ignores_deletes && !is.has_change_table &&
                               is.marks_deletes == is.soft_deletes && (!is.has_journal || is.has_sequences);
  // The others would not keep a dropped column's values in a row that stays as it is.
  const bool keeps_dropped = is.feed_has_all_columns || (is.has_history && !is.soft_deletes);
  return is.merges && is.reads_stored_rows() && is_plain_commit && has_plain_rules && keeps_dropped;
}

void plan_timeline(Plan& plan, const Facts& is) {
  const bool starts_tables = !is.tables_exist && !is.has_change_table && !is.dated;
  add(plan.first, {{"push_down", is.has_pushed_feed, push_down}});
  add(plan.first, gathering(is));
  add(plan.first, {
                      {"push_down", has_shortcut(is) && !is.has_pushed_feed, push_down},
                      {"write_first_versions", starts_tables, write_first_versions},
                      {"load_stored", true, load_stored},
                      {"write_pushed", has_shortcut(is), write_pushed},
                      {"drop_stored_repeats", is.mends || is.reloads(), drop_stored_repeats},
                      {"partition", true, partition},
                  });

  std::vector<Step>& steps = plan.for_each_partition;
  add(steps, {{"write_next_changes", has_shortcut(is), write_next_changes}, {"select_stored"}});
  if (is.reloads()) {
    // The feed alone decides what a reload leaves, so it has a timeline of its own first.
    add(steps, {{"build_timeline", true, order_new_changes}});
    add(steps, settling(is));
    add(steps,
        {{"log_changes", is.has_change_table}, {"net_reload"}, {"reload_deletes", true, reload_deletes}});
  }
  add(steps, {
                 {"seed_history", is.seeds() && !is.reloads()},
                 {"build_timeline", true, order_with_stored},
                 {"find_starts", is.has_history},
             });
  add(steps, settling(is, is.reloads()));
  add(steps, {
                 {"log_changes", is.has_change_table},
                 {"write_main", true, write_main},
                 {"find_periods", is.has_history, find_periods},
                 {"write_history", is.has_history, write_history},
                 {"write_journal", is.has_journal, write_journal},
             });

  add(plan.last,
      {{"check_reload", is.reloads(), check_reload}, {"write_log", is.has_change_table, write_log}});
}

Path path_for(const Facts& is) {
  if (is.is_keyless) return is.has_spooled ? Path::net_rows : Path::direct;
  if (!is.merges) {
    const bool has_work = is.has_spooled || (is.logs_in_main && is.replaces);
    return has_work ? Path::log : Path::direct;
  }
  const bool has_shared_work = is.takes_turn || is.sweeps || is.closes_orphans();
  if (is.went_direct || !(is.has_spooled || is.reload || has_shared_work || is.seeds())) return Path::direct;
  return is.reloads() || is.reads_stored_rows() ? Path::timeline : Path::last_change;
}

}  // namespace

bool can_merge_directly(const Facts& facts) {
  const bool logs = facts.has_change_table && (!facts.precedes_feed || facts.fed_before);
  if (!facts.unique_keys || logs || facts.takes_turn || facts.has_journal || facts.has_old_keys ||
      facts.has_unchanged_marks)
    return false;
  if (facts.main_is_fresh || facts.replaces)
    return !facts.has_history || (facts.history_is_fresh && (facts.precedes_feed || !facts.has_times));
  return !facts.reads_stored_rows() && !facts.has_snapshots && !facts.reload;
}

bool can_merge_in_memory(const Facts& facts) {
  const bool earlier_rows_count = facts.has_old_keys || facts.ignores_deletes;
  return facts.merges && !facts.has_spooled && !earlier_rows_count && !facts.reload &&
         !facts.reads_stored_rows();
}

bool can_push_feed(const Facts& facts) {
  const auto steps = gathering(facts);
  const bool only_collects = std::ranges::count(steps, true, &Step::is_wanted) == 1;
  return has_shortcut(facts) && only_collects;
}

Plan plan_commit(const Facts& facts) {
  Plan plan{.path = path_for(facts)};
  switch (plan.path) {
    case Path::direct: break;
    case Path::log:
      add(plan.first,
          {{"collect_changes", true, collect_changes}, {"log_feed"}, {"write_log", true, write_log}});
      break;
    case Path::net_rows:
      add(plan.first, {{"collect_changes", true, collect_changes}, {"write_net_rows", true, write_net_rows}});
      break;
    case Path::last_change:
      add(plan.first, gathering(facts));
      add(plan.first, {{"write_last_changes", true, write_last_changes}});
      break;
    case Path::timeline: plan_timeline(plan, facts);
  }
  return plan;
}

}  // namespace weir::apply
