#include "core/engine/start.hpp"

#include "core/engine/count_check.hpp"
#include "core/engine/reasons.hpp"
#include "core/engine/shared_reload.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/support/log.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

class StartFinder {
 public:
  StartFinder(Session& session, TargetHandle& target, const DatasetPlan& plan, const Peers& peers,
              RunOptions options)
      : session_(session), target_(target), plan_(plan), peers_(peers), options_(std::move(options)) {}

  std::optional<Start> find() {
    start_.state = start_.stored = load_state(plan_.name, plan_.source->name);
    // Another run may have made the tables since this one began.
    session_.add_owned(start_.state.tables);
    if (start_.state.run == options_.run_id) return std::nullopt;
    if (!options_.continues) choose_start();
    start_.state.group = plan_.group();
    return std::move(start_);
  }

 private:
  DatasetState load_state(const std::string& dataset, const std::string& source) {
    if (options_.mode == Mode::plan)
      return options_.assumed_state.value_or(session_.state_of(dataset, source));
    const auto scopes = target_.load_scopes(scope_name(dataset, source));
    return scopes.empty() ? DatasetState{.dataset = dataset, .source = source} : parse_state(scopes.front());
  }

  bool can_read_on(const DatasetPlan& plan, const DatasetState& state) const {
    return options_.may_mend && options_.mode == Mode::run && !session_.manifest().debug.stop_after_staging &&
           !options_.range && plan.can_be_mended() && state.loaded && state.pending == Pending::nothing;
  }

  // Whether its rows can come among its changes, so that history loses none of those. Where none are kept, a new
  // definition or --force replaces the rows instead, which also gives them their new types and key.
  bool can_mend() const {
    const bool starts_afresh = options_.erases() || !keeps_definition();
    return can_read_on(plan_, start_.state) && plan_.backfills() && reasons_.can_compare() &&
           !plan_.truncates_history() && (!starts_afresh || (options_.reload && plan_.keeps_changes()));
  }

  // The datasets that share a table are reloaded together, so they must all come to the same answer.
  bool can_catch_up_first() const {
    const auto can = [&](const DatasetPlan* one) {
      const DatasetState state = session_.state_of(one->name, one->source->name);
      return one->source != plan_.source || (can_read_on(*one, state) && !one->is_stale() &&
                                             one->keeps_changes() && has_definition(state, *one));
    };
    return start_.state.pending == Pending::nothing && std::ranges::all_of(peers_.all, can);
  }

  bool has_history_to_continue() const {
    return plan_.settings.history.enabled && plan_.source->name.empty() &&
           target_.describe(session_.naming().table_for(plugin_defaults::history_table, plan_.main.table));
  }

  void mend(bool goes_on) {
    DatasetState& state = start_.state;
    start_.mends = true;
    if (!goes_on) state.mending = Mending::asked;
    if (options_.reload && !options_.repair) state.mends_as_reload = true;
    if (options_.erases()) state.mends_by_force = true;
    if (!keeps_definition()) state.mends_for = plan_.fingerprint;
    if (!plan_.shared) state.end_reload();
    state.phase = Phase::backfilling;
    state.incomplete_columns.clear();
    state.backfill.clear();
    restart_counts(state, plan_, options_.now);
  }

  // One whose last backfill broke off goes on alone, so that the others do not read in vain while it fails.
  void mend_in_turn() {
    DatasetState& state = start_.state;
    const bool leads = peers_.leads(plan_);
    if (leads ? options_.reload || (state.mending == Mending::no && shared_reload_.can_end())
              : shared_reload_.has_begun()) {
      shared_reload_.take_turn(start_);
      if (leads) mark_peers(false, false);
    }
    state.ask_for_turn(false);
    state.pending = Pending::nothing;
  }

  // To clear the table for one dataset would remove rows that the others can no longer deliver.
  bool shares_table_with_archives() const {
    return plan_.shared && !options_.erases() && std::ranges::all_of(peers_.all, &DatasetPlan::forgets);
  }

  // Whether the table has no rows but those of this load, so that a partial commit takes nothing from
  // readers.
  bool is_first_load() {
    const DatasetState& state = start_.state;
    if (state.partial) return true;
    return !state.loaded && !start_.adopts && state.reading_component().empty() &&
           std::ranges::none_of(stored_peers(session_, plan_), [&](const DatasetState* peer) {
             return peer->source == state.source &&
                    (peer->loaded || peer->partial || peer->main_table()->adopted);
           });
  }

  void note_names() {
    DatasetState& state = start_.state;
    state.name = plan_.known_as.name;
    state.id = plan_.id;
    state.query = !plan_.selection.query.empty();
    if (plan_.is_renamed && options_.mode == Mode::run)
      log(WEIR_LOG_INFO,
          plan_.log_label + ": reading it from " + plan_.dataset.full_name() + ", as it is now named");
  }

  void refuse_what_cannot_start(const std::string& reason) const {
    if (start_.restarts && start_.state.consumed()) {
      throw config_error("it cannot be loaded anew" + (reason.empty() ? "" : " (" + reason + ")") +
                         ", since the source has deleted what it delivered; have a new full load sent, which "
                         "needs no --reload, or forget the dataset first with 'weir drop --dataset'");
    }
    if (options_.range && (start_.restarts || !plan_.detector || plan_.fingerprint.is_null())) {
      throw config_error(
          "--range reads a watermark range again, so it needs a dataset with a watermark and a table; choose "
          "one with --dataset");
    }
  }

  // A reload for a new definition goes on only as long as the manifest has that definition.
  void recall_reload() {
    const Json asked = std::exchange(start_.state.mends_for, nullptr);
    if (asked.is_null()) return;
    if (fingerprint_differences(asked, plan_.fingerprint).empty()) {
      options_.reload = true;
      options_.force = options_.force || start_.state.mends_by_force;
    } else {
      start_.state.mends_as_reload = start_.state.mends_by_force = start_.stored.mends_by_force = false;
    }
  }

  void choose_start() {
    DatasetState& state = start_.state;
    note_names();
    recall_reload();
    bool table_is_missing = false;
    std::string reason = reasons_.to_reload(table_is_missing);
    if (options_.erases() || !reason.empty() || plan_.settings.asks_for_deletes) state.may_be_archive = false;
    const bool is_wanted = options_.reload || !reason.empty() || state.pending != Pending::nothing;
    const bool may_mend =
        plan_.shared ? !table_is_missing && (is_wanted || !reasons_.to_backfill().empty()) &&
                           shared_reload_.can_mend(state)
                     : can_mend() && (reason.empty() || (table_is_missing && has_history_to_continue()));
    start_.catches_up_first = options_.reload && !may_mend && reason.empty() && can_catch_up_first();
    if (start_.catches_up_first) return;
    if (state.mends_as_reload && !may_mend && options_.mode == Mode::run && keeps_definition())
      options_.reload = true;
    if (reason.empty() && !options_.reload) {
      reason = reasons_.to_backfill();
      start_.backfills = !reason.empty();
      if (start_.backfills) check_definition();
    }
    if (!options_.range)
      std::tie(state.revisions, state.overrides) = std::tie(plan_.revisions, plan_.overrides);
    state.left_out = plan_.is_watched() && plan_.backfills() ? std::optional(plan_.left_out) : std::nullopt;
    const bool goes_on =
        may_mend && !options_.reload && reason == unfinished_backfill && state.pending == Pending::nothing;
    tell_reason(reason, goes_on);
    if (may_mend && (is_wanted || start_.backfills)) {
      if (plan_.shared && is_wanted) mend_in_turn();
      mend(goes_on);
    } else {
      start_or_restart(reason, table_is_missing);
    }
  }

  void tell_reason(const std::string& reason, bool goes_on) {
    if (options_.reload) return;
    start_.reload_reason = reason;
    if (goes_on) {
      log(WEIR_LOG_INFO, plan_.log_label + ": carrying on with its backfill");
    } else if (!reason.empty() && options_.mode == Mode::run) {
      const char* reload =
          plan_.shared ? ": reloading its shared table, since " : ": loading it anew, since ";
      log(WEIR_LOG_WARNING,
          plan_.log_label + (start_.backfills ? ": backfilling it, since " : reload) + reason);
    }
  }

  void start_or_restart(const std::string& reason, bool table_is_missing) {
    DatasetState& state = start_.state;
    const bool reads_in_place = options_.reload && reason.empty() && shares_table_with_archives();
    start_.reload = start_.backfills
                        ? reasons_.can_compare()
                        : peers_.leads(plan_) && !reads_in_place && (options_.reload || !reason.empty());
    start_.restarts = start_.reload || reads_in_place || !reason.empty() || state.pending != Pending::nothing;
    refuse_what_cannot_start(reason);
    if (plan_.loads_alone() && (start_.restarts || !state.loaded)) restart_counts(state, plan_, options_.now);
    if (start_.restarts) return restart(reason, table_is_missing);
    check_position();
    start_.in_ranges = options_.mode == Mode::run && suits_ranges(plan_) && is_first_load();
    if (start_.in_ranges && state.partial)
      log(WEIR_LOG_INFO, plan_.log_label + ": carrying on with its first load");
    if (plan_.shared && !state.loaded && shared_reload_.has_begun()) shared_reload_.take_turn(start_);
  }

  void restart(const std::string& reason, bool table_is_missing) {
    DatasetState& state = start_.state;
    const bool needs_reload = plan_.is_stale() || (plan_.loads_alone() && !reason.empty());
    const bool was_replaced = state.pending == Pending::restart && !shared_reload_.is_under_way();
    const bool skips_deletes = state.loaded && plan_.follows_deletes();
    forget_position();
    if (start_.reload || table_is_missing) {
      const bool in_turns = start_.reload && lead_reload(table_is_missing);
      if (table_is_missing || !in_turns) state.end_reload();
      if (in_turns) shared_reload_.take_turn(start_);
      if (in_turns && !table_is_missing) state.ask_for_turn(skips_deletes);
      mark_peers(table_is_missing, table_is_missing || !in_turns);
    } else if (plan_.shared && !was_replaced) {
      if (shared_reload_.has_begun()) shared_reload_.take_turn(start_);
      // Nothing tells this dataset's rows from the others', so only a reload of them all removes those that are gone.
      if (needs_reload || skips_deletes) state.ask_for_turn(skips_deletes);
    }
  }

  // False if it has to replace the rows.
  bool lead_reload(bool table_is_missing) {
    const std::string harm = table_is_missing ? "" : shared_reload_.harm_of_replacing();
    if (shared_reload_.can_begin()) {
      start_.reload = harm.empty();
      return true;
    }
    if (!harm.empty() && !session_.manifest().debug.stop_after_staging) {
      throw config_error("the reload would replace all rows of its shared table, but " + harm +
                         ", or run with '--reload --force'");
    }
    return false;
  }

  void forget_position() {
    DatasetState& state = start_.state;
    start_.reads_again =
        plan_.forgets() && !options_.erases() && state.checkpoints.contains(plan_.source_component());
    const Json checkpoints = std::exchange(state.checkpoints, Json::object());
    for (const auto& [component, checkpoint] : checkpoints.items()) {
      if (component == last_stage_id || component == type_stage_id ||
          (start_.reads_again && component == plan_.source_component()))
        state.checkpoints[component] = checkpoint;
    }
    state.loaded = state.holds_rows = false;
    state.partial.reset();
    state.pending = Pending::nothing;
    state.incomplete_columns.clear();
    state.backfill.clear();
    state.mending = Mending::no;
    state.mends_as_reload = state.mends_by_force = false;
    start_.clear_entries = true;
  }

  bool keeps_definition() const { return has_definition(start_.state, plan_); }

  void check_definition() const {
    if (!keeps_definition()) {
      const auto changed = fingerprint_differences(start_.state.fingerprint, plan_.fingerprint);
      throw config_error("its definition changed (" + join(changed) +
                         "), so its position may no longer hold; run with --reload, or keep the position "
                         "with 'weir state accept'");
    }
  }

  void check_position() {
    check_definition();
    const bool appends_all = plan_.follows_source() && plan_.settings.write == Write::append &&
                             start_.state.checkpoint(plan_.source_component()).empty();
    const auto owned = session_.find_owned(plan_.main.table);
    start_.adopts = !start_.state.loaded && plan_.settings.adopt &&
                    (owned ? owned->adopted : target_.describe(plan_.main.table).has_value());
    if (appends_all && start_.adopts) {
      throw config_error(
          "there is no telling which of the source's rows the adopted table has, so appending could double "
          "them; run with --reload");
    }
  }

  // This commit must also say that they have to read again.
  void mark_peers(bool all_sources, bool rows_are_gone) {
    std::set<std::string> scopes;
    for (const DatasetPlan* other : peers_.all) scopes.insert(other->scope());
    for (const DatasetState* peer : stored_peers(session_, plan_))
      scopes.insert(scope_name(peer->dataset, peer->source));
    scopes.erase(plan_.scope());
    for (const auto& name : scopes) {
      for (const Scope& scope : target_.load_scopes(name)) {
        DatasetState peer = parse_state(scope);
        const bool same_source = peer.source == plan_.source->name;
        if (!same_source && !all_sources) continue;
        peer.pending = same_source || plan_.shared ? Pending::restart : Pending::reload;
        if (rows_are_gone) {
          peer.end_reload();
          peer.holds_rows = false;
        }
        start_.peer_scopes.push_back(peer.to_scope());
      }
    }
  }

  Session& session_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  const Peers& peers_;
  RunOptions options_;
  SharedReload shared_reload_{session_, target_, plan_, peers_, options_};
  Start start_;
  Reasons reasons_{session_, target_, plan_, peers_, options_, start_.state};
};

}  // namespace

// A dataset that is read whole, or that counts its rows, notices by itself.
bool is_checked_for_rows(const DatasetPlan& plan, const DatasetState& state) {
  return !plan.fingerprint.is_null() && !(plan.detector && plan.backfills()) && state.loaded &&
         !state.consumed() &&
         !(plan.settings.write == Write::append && plan.settings.on_emptied == OnEmptied::go_on);
}

bool has_definition(const DatasetState& state, const DatasetPlan& plan) {
  return fingerprint_differences(state.fingerprint, plan.fingerprint).empty() ||
         fingerprint_differences(state.fingerprint, plan.former_fingerprint).empty();
}

bool suits_ranges(const DatasetPlan& plan) {
  return (plan.dataset.flags & WEIR_DATASET_UNIQUE_KEY) != 0 &&
         (!plan.follows_source() || plan.loads_alone()) &&
         (!plan.detector || plan.detector->component->can(WEIR_STAGE_RANGES)) && !plan.shared &&
         !plan.truncates_history();
}

std::string load_definition(const DatasetPlan& plan) {
  const DatasetSettings& settings = plan.settings;
  // The hash is stored, so these parts and their order must never change.
  Json parts{plan.source_component(), plan.detect(), plan.fingerprint, plan.dataset.columns.key().names()};
  parts.insert(parts.end(), {*settings.key, settings.columns, *settings.write, settings.history,
                             settings.store_changes, settings.deletes,
                             settings.loads ? Json(*settings.loads) : Json(), plan.transform_definitions()});
  for (const Column& column : plan.dataset.columns)
    parts.push_back(column.name + " " + type_name(column.type));
  return stable_hash(nlohmann::json(parts).dump());
}

std::vector<const DatasetState*> stored_peers(Session& session, const DatasetPlan& plan) {
  std::vector<const DatasetState*> found;
  for (const auto& [scope, state] : session.states()) {
    if (state.main_table() != nullptr && state.main_table()->table == plan.main.table)
      found.push_back(&state);
  }
  return found;
}

bool needs_load(Session& session, const DatasetPlan& plan) {
  const Peers alone{{&plan}};
  const RunOptions options{.mode = Mode::plan, .run_id = "none"};
  std::optional<Start> start;
  session.with_target(
      [&](TargetHandle& target) { start = find_start(session, target, plan, alone, options); });
  return start.value().needs_load(plan);
}

std::optional<Start> find_start(Session& session, TargetHandle& target, const DatasetPlan& plan,
                                const Peers& peers, const RunOptions& options) {
  return StartFinder(session, target, plan, peers, options).find();
}

}  // namespace weir::core
