#include "core/engine/job.hpp"

#include "core/engine/count_check.hpp"
#include "core/engine/details.hpp"
#include "core/engine/shared_reload.hpp"
#include "core/support/log.hpp"

namespace weir::core {
namespace {

// A reload makes the transforms forget what they have kept.
void begin_mending(TargetHandle& target, const DatasetPlan& plan, const Start& start, bool reloads) {
  DatasetState state = start.state;
  const auto is_forgotten = [&](std::string_view name) { return reloads && name.starts_with("transform "); };
  for (const Json before = state.checkpoints; const auto& one : before.items()) {
    if (is_forgotten(one.key())) state.checkpoints.erase(one.key());
  }
  Scope scope = state.to_scope();
  target.load_entries(plan.scope(), [&](std::string_view key, const char* /*value*/) {
    if (is_forgotten(key)) scope.entries[std::string(key)] = std::nullopt;
  });
  std::vector<Scope> scopes = start.peer_scopes;
  scopes.push_back(std::move(scope));
  target.transact(scopes);
}

// A schema that was dumped from the source has its views, which follow from its tables.
bool is_view_of_target(TargetHandle& target, const DatasetPlan& plan) {
  if (!plan.settings.adopt || (plan.dataset.flags & WEIR_DATASET_VIEW) == 0) return false;
  Table table = plan.main.table;
  table.flags = WEIR_TABLE_ADOPTED;
  const auto columns = target.describe(table);
  return columns && !columns->empty() && columns->front().metadata.contains(WEIR_META_VIEW);
}

}  // namespace

Job::Job(Session& session, TargetHandle& target, const DatasetPlan& plan, Start start, RunOptions options,
         DatasetResult& result)
    : session_(session),
      target_(target),
      plan_(plan),
      start_(std::move(start)),
      options_(std::move(options)),
      result_(result) {
  if (!options_.continues) {
    result_.reload_reason = start_.reload_reason;
    result_.backfills = start_.backfills;
  }
  if (start_.stored.mends_by_force) options_.reload = options_.force = true;
  result_.was_loaded = start_.state.loaded;
  choose_stages();
  if (options_.mode != Mode::run || start_.state.generation == 0) return;
  entries_ = stored_entries(target_, plan_, [&](const std::string& component) {
    return !start_.clear_entries || component == RejectLog::component ||
           (start_.reads_again && component == plan_.source_component());
  });
}

void Job::choose_stages() {
  if (start_.sweep) {
    stages_ = {last_stage(session_.registry())};
    return;
  }
  stages_ = running_stages(session_.registry(), plan_, last_stage(session_.registry()));
  // An unused component's checkpoint is dropped, since it would be stale if that component came back.
  Json kept = Json::object();
  const auto keep = [&](const std::string& component) {
    if (start_.state.checkpoints.contains(component))
      kept[component] = start_.state.checkpoints.at(component);
  };
  if (plan_.follows_source()) keep(plan_.source_component());
  for (const StageSpec& stage : stages_) keep(stage.id);
  const std::string reading = start_.state.reading_component();
  start_.clear_entries = start_.clear_entries || (!reading.empty() && !kept.contains(reading));
  if (kept.size() != start_.state.checkpoints.size()) start_.state.checkpoints = kept;
}

std::optional<std::chrono::microseconds> Job::commit_every() const {
  const Manifest& manifest = session_.manifest();
  // Until such a read is complete, nobody can tell which rows are gone.
  const bool brings_rows_back =
      plan_.shared && start_.restarts && (takes_turn() || plan_.settings.history.enabled);
  if (start_.reload || brings_rows_back || plan_.truncates_history() || manifest.debug.stop_after_staging)
    return std::nullopt;
  // The rest of a load would get the next number.
  if (plan_.settings.loads) return manifest.commit_every;
  return commit_interval(session_, options_.follows || (options_.errand && options_.continues));
}

std::optional<int64_t> Job::count_due_at(int64_t now) const {
  return next_count(session_.manifest(), plan_, start_.state, now);
}

uint32_t Job::selection_flags() const {
  if (options_.continues) {
    const Mending mending = start_.state.mending;
    const auto due = options_.counts ? count_due_at(options_.now) : std::nullopt;
    // All of a key's dated rows must come together, and --force removes rows that no range shows.
    const bool at_once = plan_.settings.history.from || options_.erases();
    return (due && *due <= options_.now ? WEIR_SELECTION_COUNTED : 0U) |
           (mending != Mending::no ? WEIR_SELECTION_BACKFILL : 0U) |
           (mending != Mending::no && at_once ? WEIR_SELECTION_AT_ONCE : 0U) |
           (mending == Mending::asked ? WEIR_SELECTION_AGAIN : 0U) |
           (options_.beside_stream && !plan_.frees_log ? WEIR_SELECTION_BESIDE : 0U);
  }
  if (!start_.reads_again) return 0;
  return WEIR_SELECTION_AGAIN | (start_.reload && !options_.repair ? WEIR_SELECTION_RETYPES : 0U);
}

// It reads one whole snapshot, in which a key may come only once, and compares that with rows that are its own.
bool Job::lists_unseen() const {
  const Debug& debug = session_.manifest().debug;
  return plan_.detector && plan_.detector->component->can(WEIR_STAGE_LISTS_UNSEEN) && !start_.sweep &&
         (plan_.dataset.flags & WEIR_DATASET_FEED) == 0 && !plan_.shared && plan_.merges() &&
         !plan_.settings.history.from && !plan_.truncates_history() && options_.mode == Mode::run &&
         !start_.reload && !start_.in_ranges && !debug.keep_staging && !debug.stop_after_staging;
}

DifferingRanges Job::differing_ranges(SourceHandle& source) {
  if (!lists_unseen()) return {};
  const Handle::CancelScope source_scope(source, plan_.log_label, session_.cancellation());
  const Handle::CancelScope target_scope(target_, plan_.log_label, session_.cancellation());
  return find_differing_ranges(plan_, source, *tables_, text_list(plan_.detector->options, "ignore"))
      .value_or(DifferingRanges());
}

std::string Job::settings_for_stages(const std::string& key_ranges) {
  StageSettings settings = stage_settings(session_, plan_, options_);
  RunSettings& run = settings.run;
  run.reload = start_.reload;
  // The source cannot give deleted rows and values again, so a reload must keep them.
  const bool keeps = (plan_.settings.deletes != Deletes::hard || plan_.settings.on_null == OnNull::keep) &&
                     plan_.merges() && !options_.erases();
  run.mends = options_.continues && start_.state.mending != Mending::no;
  run.repair = options_.repair || (start_.reload && (start_.backfills || keeps)) ||
               (run.mends && (!start_.state.mends_as_reload || keeps));
  run.may_be_archive = start_.state.may_be_archive;
  run.loaded = start_.state.loaded || (start_.adopts && !start_.restarts);
  run.first_load = start_.in_ranges;
  run.resumed = start_.in_ranges && start_.state.partial;
  if (takes_turn()) run.turn = keys_folder(session_, plan_);
  run.sweep = start_.sweep;
  run.lists_unseen = lists_unseen();
  run.key_ranges = key_ranges;
  if (run.sweep) {
    settings.dataset.deletes = run.sweep->deletes;
    settings.dataset.max_deletes = run.sweep->max_deletes;
  }
  run.peers.emplace();
  for (const DatasetState* peer : stored_peers(session_, plan_))
    run.peers->push_back(peer->checkpoints.value(last_stage_id, Json::object()));
  return settings.dump();
}

// A decimal that starts with enough places need not be widened in the middle of a load.
std::map<std::string, std::string> Job::survey(SourceHandle& source) {
  std::map<std::string, std::string> digits;
  const auto is_number = [](const Column& column) { return column.meta(WEIR_META_HOLDS) == "decimal"; };
  const Schema numbers = plan_.dataset.columns.where(is_number);
  if (numbers.empty() || !start_.stored.tables.empty() || start_.sweep) return digits;
  if (tables_->map_types(numbers).front().metadata.contains(WEIR_META_SYSTEM)) return digits;
  Selection asked = plan_.selection;
  asked.flags |= WEIR_SELECTION_SURVEY;
  const Handle::CancelScope scope(source, plan_.log_label, session_.cancellation());
  for (const Column& column : source.describe(asked).columns) {
    if (column.metadata.contains(WEIR_META_DIGITS)) digits[column.name] = column.meta(WEIR_META_DIGITS);
  }
  return digits;
}

bool Job::can_set_details() const {
  return options_.mode == Mode::run && target_.component().extension<WeirDetails>(WEIR_DETAILS).has_value();
}

void Job::set_details() {
  const DatasetState& state = writer_->state();
  if (!can_set_details() || !state.loaded || state.main_table() == nullptr ||
      (state.details.empty() && start_.stored.details.empty()))
    return;
  const std::scoped_lock lock(target_.mutex());
  target_.set_details(plan_.main.table, parse_object(state.details).dump(),
                      parse_object(start_.stored.details).dump());
}

void Job::consume(const Event& event, const Commit* commit) {
  if (commit != nullptr && can_set_details() && !start_.sweep) {
    // A log's read may have had no columns to tell of.
    const Schema columns = plan_.dataset.details.empty() ? Schema() : flow_->final_input();
    if (plan_.dataset.details.empty() || !columns.empty())
      writer_->note_details(details_for(plan_, columns, *tables_));
  }
  writer_->consume(event, commit);
}

void Job::open(SourceHandle& source, const Executor* executor) {
  for (StageSpec& stage : stages_) {
    stage.checkpoint = start_.state.checkpoint(stage.id);
    stage.entries = &entries_[stage.id];
  }
  tables_.emplace(session_, plan_, target_, start_.state);
  if (const auto fewer = without_dropped_indexes(plan_, start_.stored.details); fewer && can_set_details()) {
    const std::scoped_lock lock(target_.mutex());
    if (target_.describe(plan_.main.table))
      target_.set_details(plan_.main.table, *fewer, start_.stored.details);
  }
  const auto digits = executor == nullptr ? survey(source) : std::map<std::string, std::string>();
  const DifferingRanges ranges = differing_ranges(source);
  flow_.emplace(session_, FlowSpec{plan_.log_label, settings_for_stages(ranges.in_target), stages_,
                                   plan_.settings.key, &*tables_, executor});
  reader_.emplace(
      plan_, source, *flow_,
      ReadSettings{.checkpoint = start_.state.checkpoint(plan_.source_component()),
                   .entries = &entries_[plan_.source_component()],
                   .max_parts = options_.max_parts,
                   .feed_flags = start_.restarts ? WEIR_FEED_REPEATS : 0U,
                   .selection_flags = selection_flags(),
                   .first_load = executor == nullptr && options_.mode == Mode::run && plan_.loads_alone(),
                   .in_ranges = start_.in_ranges
                                    ? std::optional(start_.state.partial.value_or(PartialLoad()).checkpoint)
                                    : std::nullopt,
                   .commit_every = commit_every(),
                   .digits = digits,
                   .key_ranges = ranges.in_source},
      result_.read);
  writer_.emplace(session_, plan_, *tables_, start_, options_, entries_, result_);
}

void Job::read() {
  if (start_.sweep) {
    reader_->send_commit(true);
  } else if (options_.mode == Mode::run) {
    reader_->read_all();
  } else {
    reader_->send_schema_only();
  }
}

void Job::run_alone(SourceHandle& source) {
  open(source);
  tables_->lock_with(hold_.emplace(options_.locks, TableLocks::Use::load, std::set{plan_.main.table},
                                   session_.cancellation()));
  const Handle::CancelScope source_scope(source, plan_.log_label, flow_->cancellation());
  const Handle::CancelScope target_scope(target_, plan_.log_label, flow_->cancellation());
  try {
    flow_->run([&] { read(); },
               [&](const Event& event, const Commit* commit) {
                 consume(event, commit);
                 if (commit == nullptr) return;
                 commit_together(target_, {&*writer_});
                 if (writer_->advances()) reader_->note_committed(*commit);
               });
  } catch (...) {
    target_.abort();
    // It may still hold the snapshot of its digests.
    if (!reader_->selection().key_ranges.empty()) source.close();
    throw;
  }
  if (const auto& failure = reader_->failure()) throw Error(*failure);
  reader_->tell_committed();
  if (options_.mode != Mode::run) report_columns();
  set_details();
}

std::optional<Scope> Job::record_source_count() {
  if (!reader_->counted_rows() || !writer_->advances()) return std::nullopt;
  DatasetState state = writer_->state();
  record_count(state, plan_, *tables_, *reader_->counted_rows(), options_.now);
  if (!state.backfill.empty()) result_.read.stale = true;
  return state.to_scope();
}

void Job::report_columns() {
  const Schema columns = flow_->final_input().data();
  Schema stored = tables_->map_types(columns);
  const Schema present = tables_->describe(main_role, columns).value_or(Schema());
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool changes =
        options_.mode != Mode::prepare &&
        std::ranges::count(result_.schema_changes, columns[i].name, &SchemaChange::column) > 0;
    const bool stays = present.has(columns[i].name) && !changes;
    const std::string native = (stays ? present.named(columns[i].name) : stored[i]).meta(WEIR_META_NATIVE);
    result_.columns.push_back({columns[i], tables_->column_name(columns[i].name),
                               native.empty() ? type_name(stored[i].type) : native});
    stored[i].name = result_.columns.back().target_name;
  }
  if (options_.mode == Mode::plan) session_.set_planned_columns(plan_.main.table, stored);
}

void run_job(Session& session, Connections& connections, const DatasetPlan& plan, const Peers& peers,
             RunOptions options, DatasetResult& result) {
  const bool member = options.mode == Mode::run && !plan.group().empty();
  if (member && !plan.loads_alone()) return;
  // A feed that has deleted what it delivered has no columns under --reload. It must go on, to be refused.
  if (plan.has_no_columns_yet() &&
      !(options.reload && session.state_of(plan.name, plan.source->name).consumed())) {
    log(WEIR_LOG_INFO, plan.log_label + ": waiting: the source has nothing whole to read yet");
    return;
  }
  // The run is not done with the dataset until its group has been read.
  if (member) options.run_id += " first load";
  TargetHandle& target = connections.target();
  std::optional<Job> job;
  {
    const Handle::CancelScope scope(target, plan.log_label, session.cancellation());
    if (is_view_of_target(target, plan)) {
      log(WEIR_LOG_INFO, plan.log_label + ": nothing to write: the target has this view too");
      return;
    }
    recover_last_attempt(target, result);
    auto start = find_start(session, target, plan, peers, options);
    if (start && !start->state.turn.empty()) result.awaits_sweep = true;
    if (start && start->mends) {
      result.mends = true;
      result.reload_reason = start->reload_reason;
      result.backfills = start->backfills;
      begin_mending(target, plan, *start, options.reload && !options.repair);
    }
    if (start && start->catches_up_first) result.mends = result.read.stale = result.needs_plain_reload = true;
    if (!start || (member && !start->needs_load(plan))) return;
    job.emplace(session, target, plan, std::move(*start), options, result);
  }
  // The source may keep it waiting for its snapshot.
  if (member && options.errand) target.let_go();
  try {
    job->run_alone(connections.source(*plan.source));
  } catch (const Error&) {
    // It is planned again, and another pass finds out how to go on.
    if (!job->reader().was_altered()) throw;
    result.read.stale = true;
  }
}

std::map<std::string, EntryStore> stored_entries(TargetHandle& target, const DatasetPlan& plan,
                                                 const std::function<bool(const std::string&)>& is_wanted) {
  std::map<std::string, std::vector<std::pair<std::string, std::string>>> by_component;
  target.load_entries(plan.scope(), [&](std::string_view key, const char* value) {
    const size_t slash = key.find('/');
    const std::string component(key.substr(0, slash));
    if (is_wanted(component)) by_component[component].emplace_back(key.substr(slash + 1), value);
  });
  std::map<std::string, EntryStore> entries;
  for (auto& [component, stored] : by_component) entries.try_emplace(component, std::move(stored));
  return entries;
}

}  // namespace weir::core
