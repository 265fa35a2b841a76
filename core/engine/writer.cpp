#include "core/engine/writer.hpp"

#include "core/support/log.hpp"

namespace weir::core {

Writer::Writer(Session& session, const DatasetPlan& plan, DatasetTables& tables, Start start,
               const RunOptions& options, std::map<std::string, EntryStore>& entries, DatasetResult& result)
    : session_(session),
      plan_(plan),
      tables_(tables),
      start_(std::move(start)),
      options_(options),
      result_(result),
      advances_(options.mode == Mode::run && !session.manifest().debug.stop_after_staging),
      source_entries_(entries[plan.source_component()]),
      rejects_(session, plan, tables, entries[RejectLog::component],
               (plan.fingerprint.is_null() || start_.restarts) && !start_.state.partial) {
  if (advances_) return;
  // The run that does advance will find the same reason to reload, unless that was a missing table.
  const bool reload_is_due = start_.reload && !start_.reload_reason.empty() && !start_.backfills;
  start_.state.checkpoints = start_.stored.checkpoints;
  start_.state.loaded = start_.stored.loaded;
  start_.state.partial = start_.stored.partial;
  start_.state.incomplete_columns = start_.stored.incomplete_columns;
  start_.state.revisions = start_.stored.revisions;
  start_.state.overrides = start_.stored.overrides;
  start_.state.backfill = start_.stored.backfill;
  start_.state.mending = start_.stored.mending;
  start_.state.mends_as_reload = start_.stored.mends_as_reload;
  start_.state.mends_by_force = start_.stored.mends_by_force;
  start_.state.mends_for = start_.stored.mends_for;
  start_.state.turn = start_.stored.turn;
  start_.state.lacks_deletes = start_.stored.lacks_deletes;
  start_.state.left_out = start_.stored.left_out;
  start_.state.may_be_archive = start_.stored.may_be_archive;
  start_.state.pending = reload_is_due ? Pending::reload : start_.stored.pending;
  start_.clear_entries = false;
  if (!reload_is_due) start_.peer_scopes.clear();
}

void Writer::consume(const Event& event, const Commit* commit_state) {
  switch (event.kind) {
    case WEIR_EVENT_TABLE:
      if (watched_ != nullptr && !tables_.has_performed() && start_.stored.holds_rows &&
          watched_->has_rows(plan_.main.table) == false)
        throw config_error("someone has emptied the table " + plan_.main.table.full_name());
      if (options_.mode != Mode::run && !tables_.describe(event.table, event.schema))
        result_.new_tables.push_back(tables_.table_for(event.table).full_name());
      [[fallthrough]];
    case WEIR_EVENT_VIEW:
      if (options_.mode != Mode::plan) tables_.perform(event);
      break;
    case WEIR_EVENT_WRITE:
    case WEIR_EVENT_WRITE_QUERY:
      if (options_.mode == Mode::run || options_.retypes) tables_.perform(event);
      if (options_.mode == Mode::run && event.table == main_role) note_write(event);
      break;
    case WEIR_EVENT_SNAPSHOT_BEGIN:
    case WEIR_EVENT_SNAPSHOT_END: break;
    case WEIR_EVENT_REJECTED: reject(event.rejection); break;
    case WEIR_EVENT_SCHEMA_CHANGE:
      note_schema_change({event.rejection.place, event.rejection.reason, event.rejection.record});
      break;
    case WEIR_EVENT_CHECKPOINT: prepare_commit(event, *commit_state); break;
    default: throw bug_error("an event of kind " + std::to_string(event.kind) + " reached the target");
  }
}

void Writer::note_write(const Event& write) {
  rejects_.note_write(write);
  Counts& sent = totals_.counts;
  const auto rows = write.counts ? write.counts->total() : static_cast<int64_t>(write.batch.rows);
  if (write.flags == WEIR_WRITE_APPEND) sent.inserted += rows;
  if (write.flags == WEIR_WRITE_UPSERT || write.flags == WEIR_WRITE_UPDATE) sent.updated += rows;
  if (write.flags == WEIR_WRITE_DELETE) sent.deleted += rows;
  may_be_empty_ = sent.inserted + sent.updated == 0;
  start_.state.holds_rows = !may_be_empty_ || (watched_ != nullptr && start_.stored.holds_rows);
}

void Writer::watch_table(TargetHandle& target) {
  if (is_checked_for_rows(plan_, start_.state)) watched_ = &target;
}

void Writer::settle() {
  DatasetState& state = start_.state;
  if (!std::exchange(may_be_empty_, false) || watched_ == nullptr || !state.holds_rows ||
      watched_->has_rows(plan_.main.table) != false)
    return;
  state.holds_rows = false;
  watched_->transact({state.to_scope()});
  ++state.generation;
  start_.stored = state;
}

void require_tolerated(const DatasetPlan& plan, const Rejection& rejection, bool is_in_log) {
  if (plan.settings.on_bad_row == OnBadRow::fail && !rejection.by_rule) {
    throw data_error(
        (rejection.place.empty() ? "" : rejection.place + ": ") + rejection.reason +
        " (with 'on_bad_row: reject' the other rows would load" +
        (is_in_log ? "; the log keeps this row as it was, so once it is corrected run with --reload)" : ")"));
  }
}

void Writer::reject(const Rejection& rejection) {
  require_tolerated(plan_, rejection, plan_.loads_alone() && start_.state.loaded);
  if (advances_ && rejects_.add(rejection)) ++totals_.rejected;
}

void Writer::note_schema_change(const SchemaChange& change) {
  const bool is_accepted = options_.retypes || start_.state.mends_as_reload ||
                           (start_.reload && start_.reload_reason.empty()) ||
                           (plan_.shared && start_.restarts && options_.reload);
  if (plan_.settings.on_schema_change == OnSchemaChange::fail && !is_accepted) {
    throw config_error("column " + shown(change.column) + " was " + change.change + " (" + change.detail +
                       "), and 'on_schema_change' is 'fail'; accept it with --reload, or set 'evolve'");
  }
  tables_.note_altered();
  schema_changes_.push_back(change);
  auto& incomplete = start_.state.incomplete_columns;
  if (change.change == "dropped") std::erase(incomplete, change.column);
  const bool is_watched = start_.stored.left_out && start_.state.left_out;
  if (change.change == "added" && start_.state.loaded && !plan_.fingerprint.is_null() && !is_watched)
    incomplete.push_back(change.column);
}

Phase Writer::phase_after(const Commit& commit) const {
  const DatasetState& state = start_.state;
  if (!state.loaded) return Phase::loading;
  if (!state.backfill.empty() || state.mending != Mending::no) return Phase::backfilling;
  if (plan_.loads_alone() && !options_.continues) return Phase::catching_up;
  const bool was_current = state.phase == Phase::current && !start_.restarts;
  return commit.caught_up || was_current ? Phase::current : Phase::catching_up;
}

void Writer::note_turn(const Commit& commit) {
  DatasetState& state = start_.state;
  // The keys that another pass noted lack those of this commit.
  if (!state.turn.empty() && state.turn != options_.pass) state.turn = asked_turn;
  if (commit.lacks_deletes) {
    state.ask_for_turn(true);
    result_.awaits_sweep = true;
  }
  // A later pass has only the changes that were made beside the reload, and those may never end.
  if (commit.stale && start_.sweep && options_.is_first_pass) {
    state.ask_for_turn(false);
    result_.read.stale = true;
  }
}

// The stages that know the tables' columns move on, and the source stays where it was.
void Writer::note_prepared(const Commit& commit) {
  DatasetState& state = start_.state;
  for (const char* stage : {type_stage_id, last_stage_id}) {
    if (commit.checkpoints.contains(stage)) state.checkpoints[stage] = commit.checkpoints.at(stage);
  }
  if (options_.retypes) state.plain_types = false;
}

bool Writer::advance(const Commit& commit, Scope& scope) {
  DatasetState& state = start_.state;
  if (advances_) {
    state.checkpoints.update(commit.checkpoints);
    state.fingerprint = plan_.fingerprint;
    state.mends_for = nullptr;
    state.loaded = commit.range_end.empty();
    state.partial.reset();
    if (commit.checkpoints.contains(plan_.source_component()))
      state.mending = commit.mends ? Mending::under_way : Mending::no;
    if (state.mending == Mending::no) state.mends_as_reload = state.mends_by_force = false;
    note_turn(commit);
    if (commit.stale && !start_.sweep) state.backfill = *commit.stale;
    if ((commit.stale && !start_.sweep) || (plan_.backfills() && !state.incomplete_columns.empty()))
      result_.read.stale = true;
    if (!state.loaded) state.partial = PartialLoad{load_definition(plan_), commit.range_end};
    state.phase = phase_after(commit);
    for (const auto& [component, changes] : commit.entries) {
      for (const auto& [key, value] : changes) scope.entries[component + "/" + key] = value;
    }
  } else if (options_.mode == Mode::prepare) {
    note_prepared(commit);
  }
  scope.clear_entries = std::exchange(start_.clear_entries, false);
  if (scope.clear_entries && start_.reads_again) {
    for (const auto& [key, value] : source_entries_.stored())
      scope.entries.try_emplace(plan_.source_component() + "/" + key, value);
  }
  if (advances_) rejects_.prepare_commit(scope, commit.completes());
  return scope.clear_entries || !scope.entries.empty();
}

void Writer::prepare_commit(const Event& event, const Commit& commit) {
  if (options_.mode == Mode::plan) {
    result_.schema_changes = schema_changes_;
    return;
  }
  ControlRows changes(control_tables().schema_changes);
  for (const auto& [column, change, detail] : schema_changes_) {
    changes.add({session_.manifest().name, plan_.name, plan_.source->name,
                 format_timestamp(now_micros(), true), column, change, detail});
  }
  if (!changes.empty())
    tables_.in_transaction([&](TargetHandle& target) { changes.write_to(target, session_.naming()); });

  DatasetState& state = start_.state;
  totals_.rows_read = commit.rows_read;
  totals_.bytes_read = commit.bytes_read;
  Scope scope;
  const bool entries_changed = advance(commit, scope);
  tables_.record_in(state);
  if (!tables_.has_written() && !entries_changed &&
      state.to_scope().document == start_.stored.to_scope().document) {
    result_.add(std::exchange(totals_, {}));  // Any rejects are in their table already.
    return;
  }
  if (advances_) {
    state.committed_at = now_micros();
    if (commit.as_of != 0) state.as_of = commit.as_of;
    state.run = commit.completes() ? options_.run_id : options_.run_id + " in part";
  }
  scope.name = plan_.scope();
  scope.generation = state.generation;
  scope.document = state.to_scope().document;
  prepared_ = std::exchange(start_.peer_scopes, {});
  prepared_.push_back(std::move(scope));
  counts_ = event.counts;
}

void commit_together(TargetHandle& target, const std::vector<Writer*>& writers) {
  std::vector<Scope> scopes;
  for (const Writer* writer : writers)
    scopes.insert(scopes.end(), writer->prepared_.begin(), writer->prepared_.end());
  if (scopes.empty()) return;
  const std::scoped_lock lock(target.mutex());
  target.begin();
  TableCounts counts;
  try {
    target.commit(scopes, counts);
  } catch (const Error&) {
    for (const Writer* writer : writers) {
      if (!writer->prepared_.empty())
        writer->result_.in_doubt = {writer->prepared_.back().document.value_or(""), writer->totals(counts)};
    }
    throw;
  }
  for (Writer* writer : writers) {
    if (!std::exchange(writer->prepared_, {}).empty()) writer->after_commit(counts);
  }
}

void recover_last_attempt(TargetHandle& target, DatasetResult& result) {
  if (result.in_doubt) {
    const auto stored = target.load_scopes(result.plan->scope());
    if (!stored.empty() && stored.front().document == result.in_doubt->document)
      result.add(result.in_doubt->totals);
    result.in_doubt.reset();
  }
  result.forget_uncommitted_reads();
}

CommitTotals Writer::totals(const TableCounts& counts) const {
  CommitTotals totals = totals_;
  if (counts.contains(plan_.main.table)) totals.counts = counts.at(plan_.main.table);
  if (counts_) totals.counts = *counts_;
  return totals;
}

void Writer::after_commit(const TableCounts& counts) {
  DatasetState& state = start_.state;
  tables_.after_commit();

  ++state.generation;
  result_.has_committed = true;
  start_.stored = state;
  session_.add_owned(state.tables);
  result_.add(totals(counts));
  totals_ = {};
  for (auto& change : std::exchange(schema_changes_, {})) {
    log(WEIR_LOG_WARNING, plan_.log_label + ": column " + shown(change.column) + " was " + change.change +
                              " (" + change.detail + ")");
    result_.schema_changes.push_back(std::move(change));
  }
  log(WEIR_LOG_VERBOSE, plan_.log_label + ": committed generation " + std::to_string(state.generation));
}

}  // namespace weir::core
