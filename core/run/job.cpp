#include "core/run/job.hpp"

#include "core/support/log.hpp"

namespace weir::core {
namespace {

class Job {
 public:
  Job(Session& session, Connections& connections, const DatasetPlan& plan, const Turn& turn,
      const RunOptions& options, DatasetResult& result)
      : session_(session),
        source_(connections.source(*plan.source)),
        target_(connections.target()),
        plan_(plan),
        turn_(turn),
        options_(options),
        result_(result),
        label_(session.manifest().name + ": " + plan.label()) {}

  void run() {
    {
      const Handle::Assignment assignment(target_, label_, session_.cancellation());
      start_.state = start_.stored = load_state(plan_.name, plan_.source->name);
      // The last attempt committed, though it could not tell.
      if (start_.state.run == options_.run_id) return;
      choose_start();
      choose_stages();
      if (options_.mode == Mode::run && !start_.clear_entries && start_.state.generation > 0) load_entries();
    }
    try {
      run_flow();
    } catch (...) {
      target_.abort();
      throw;
    }
  }

 private:
  DatasetState load_state(const std::string& dataset, const std::string& source) {
    if (options_.mode == Mode::plan)
      return options_.assumed_state.value_or(session_.state_of(dataset, source));
    const auto scopes = target_.load_scopes(scope_name(dataset, source));
    return scopes.empty() ? DatasetState{.dataset = dataset, .source = source} : parse_state(scopes.front());
  }

  // Why the dataset has to be loaded anew though nobody asked, or "".
  std::string reason_to_reload(bool& table_is_missing) {
    DatasetState& state = start_.state;
    const auto stored = std::ranges::find(state.tables, main_role, &OwnedTable::role);
    const bool moved = stored != state.tables.end() && session_.naming().identity(stored->table) !=
                                                           session_.naming().identity(plan_.main.table);
    if (moved) {
      // The old tables stay the pipeline's, for `weir drop`.
      for (OwnedTable& owned : state.tables) owned.role.clear();
      state.column_names.clear();
      state.checkpoints.erase("apply");
      return "its table is now " + plan_.main.table.full_name();
    }
    if (plan_.settings.at("write") == "none") return "";
    table_is_missing =
        (state.loaded || session_.find_owned(plan_.main.table)) && !target_.describe(plan_.main.table);
    if (table_is_missing) return "the table " + plan_.main.table.full_name() + " is missing";
    if (state.pending == Pending::reload) return "its table was made anew";
    return state.loaded && state.fingerprint.is_null() && plan_.follows_source()
               ? "it has no position in the source"
               : "";
  }

  void choose_start() {
    DatasetState& state = start_.state;
    state.query = !plan_.selection.query.empty();
    bool table_is_missing = false;
    const std::string reason = reason_to_reload(table_is_missing);
    const bool leads = turn_.leads(plan_);
    start_.reload = leads && (options_.reload || !reason.empty());
    if (!options_.reload) result_.reload_reason = reason;
    if (!reason.empty() && !options_.reload && options_.mode == Mode::run)
      log(WEIR_LOG_WARNING, label_ + ": loading it anew, since " + reason);
    restarts_ = start_.reload || !reason.empty() || state.pending != Pending::nothing;
    if (options_.range && (restarts_ || !plan_.detector || plan_.fingerprint.is_null())) {
      throw config_error(
          "--range reads a watermark range again, so it needs a dataset with a watermark and a table; choose "
          "one with --dataset");
    }
    if (!restarts_) {
      check_position();
      return;
    }
    if (start_.reload || table_is_missing) mark_siblings(table_is_missing);
    const Json applied = state.checkpoints.value("apply", Json());
    state.checkpoints = applied.is_null() ? Json::object() : Json{{"apply", applied}};
    state.loaded = false;
    state.pending = Pending::nothing;
    state.incomplete_columns.clear();
    start_.clear_entries = true;
  }

  void check_position() {
    const auto changed = fingerprint_differences(start_.state.fingerprint, plan_.fingerprint);
    if (!changed.empty()) {
      throw config_error("its definition changed (" + join(changed) +
                         "), so its position may no longer hold; run with --reload, or keep the position "
                         "with 'weir state accept'");
    }
    const bool appends_all = plan_.follows_source() && plan_.settings.at("write") == "append" &&
                             start_.state.checkpoint(plan_.source_component()).empty();
    const auto owned = session_.find_owned(plan_.main.table);
    adopts_ = !start_.state.loaded && plan_.settings.at("adopt") == true &&
              (owned ? owned->adopted : target_.describe(plan_.main.table).has_value());
    if (appends_all && adopts_) {
      throw config_error(
          "there is no telling which of the source's rows the adopted table has, so appending could double "
          "them; run with --reload");
    }
  }

  // All that had written the table when the run began.
  std::vector<const DatasetState*> peers() {
    std::vector<const DatasetState*> found;
    for (const auto& [scope, state] : session_.states()) {
      if (state.main_table() != nullptr && state.main_table()->table == plan_.main.table)
        found.push_back(&state);
    }
    return found;
  }

  // Their rows go with this commit, so it must also say that they have to read again.
  void mark_siblings(bool all_sources) {
    std::set<std::string> scopes;
    for (const DatasetPlan* other : turn_.all) scopes.insert(other->scope());
    for (const DatasetState* peer : peers()) scopes.insert(scope_name(peer->dataset, peer->source));
    scopes.erase(plan_.scope());
    for (const auto& name : scopes) {
      for (const Scope& scope : target_.load_scopes(name)) {
        DatasetState sibling = parse_state(scope);
        const bool same_source = sibling.source == plan_.source->name;
        if (!same_source && !all_sources) continue;
        sibling.pending = same_source || plan_.shared ? Pending::restart : Pending::reload;
        start_.siblings.push_back(sibling.to_scope());
      }
    }
  }

  void choose_stages() {
    stages_ = stages_of(plan_);
    stages_.push_back({"apply", {&session_.registry().find(WEIR_TRANSFORM, "apply"), Json::object()}});
    // What a component that is gone had stored would be stale if it came back.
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

  void load_entries() {
    std::map<std::string, std::vector<std::pair<std::string, std::string>>> by_component;
    target_.load_entries(plan_.scope(), [&](std::string_view key, const char* value) {
      const size_t slash = key.find('/');
      by_component[std::string(key.substr(0, slash))].emplace_back(key.substr(slash + 1), value);
    });
    for (auto& [component, stored] : by_component) entries_.try_emplace(component, std::move(stored));
  }

  ReadSettings read_settings() {
    const Json& history = plan_.settings.at("history");
    const bool once_a_run = start_.reload || (history.is_object() && history.at("backdated") == "truncate") ||
                            session_.manifest().debugs("stop_after_staging");
    return {.checkpoint = start_.state.checkpoint(plan_.source_component()),
            .entries = &entries_[plan_.source_component()],
            .max_parts = options_.max_parts,
            .feed_flags = restarts_ ? WEIR_FEED_REPEATS : 0U,
            .commit_every = once_a_run ? std::nullopt : session_.manifest().commit_every};
  }

  void run_flow() {
    for (StageSpec& stage : stages_) {
      stage.checkpoint = start_.state.checkpoint(stage.id);
      stage.entries = &entries_[stage.id];
    }
    Json settings = stage_settings(session_, plan_, options_);
    settings["run"]["reload"] = start_.reload;
    settings["run"]["loaded"] = start_.state.loaded || (adopts_ && !restarts_);
    settings["run"]["peers"] = Json::array();
    for (const DatasetState* peer : peers())
      settings["run"]["peers"].push_back(peer->checkpoints.value("apply", Json::object()));
    DatasetTables tables(session_, plan_, target_, start_.state);
    Flow flow(session_, {label_, settings.dump(), stages_, text_list(plan_.settings, "key"), &tables});
    const Handle::Assignment source_assignment(source_, label_, flow.cancellation());
    const Handle::Assignment target_assignment(target_, label_, flow.cancellation());
    Reader reader(plan_, source_, flow, read_settings(), result_.read);
    Writer writer(session_, plan_, tables, start_, options_.mode, options_.run_id, result_);
    flow.run([&] { options_.mode == Mode::run ? reader.read_all() : reader.send_schema_only(); },
             [&](const Event& event, const Commit* commit) {
               writer.consume(event, commit);
               if (commit != nullptr && writer.advances()) reader.note_committed(*commit);
             });
    reader.tell_committed();
    if (options_.mode == Mode::run) return;
    const Schema columns = flow.final_input().data();
    Schema stored = tables.map_types(columns);
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string native = stored[i].meta(WEIR_META_NATIVE);
      result_.columns.push_back({columns[i], tables.column_name(columns[i].name),
                                 native.empty() ? type_name(stored[i].type) : native});
      stored[i].name = result_.columns.back().target_name;
    }
    if (options_.mode == Mode::plan) session_.set_planned_columns(plan_.main.table, stored);
  }

  Session& session_;
  SourceHandle& source_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  const Turn& turn_;
  const RunOptions& options_;
  DatasetResult& result_;
  std::string label_;

  Start start_;
  bool restarts_ = false;
  bool adopts_ = false;
  std::vector<StageSpec> stages_;
  std::map<std::string, EntryStore> entries_;
};

}  // namespace

bool Turn::leads(const DatasetPlan& plan) const {
  return *std::ranges::find(all, plan.source, &DatasetPlan::source) == &plan;
}

void run_job(Session& session, Connections& connections, const DatasetPlan& plan, const Turn& turn,
             const RunOptions& options, DatasetResult& result) {
  Job(session, connections, plan, turn, options, result).run();
}

Json stage_settings(const Session& session, const DatasetPlan& plan, const RunOptions& options) {
  Json settings = plan.settings;
  // They hold other plugins' options, and so perhaps their secrets.
  for (const char* other : {"source", "target", "detect", "transform"}) settings.erase(other);
  settings["run"] = {
      {"dataset", plan.name},
      {"source", plan.source->name},
      {"now", options.now},
      {"timezone", session.manifest().timezone},
      {"reload", false},
      {"loaded", false},
      {"range", options.range ? Json::array({options.range->first, options.range->second}) : Json()},
      {"force", options.force},
      {"planning", options.mode != Mode::run},
      {"incremental", !plan.fingerprint.is_null()},
      {"shared", plan.shared},
      {"target_clears", session.manifest().target.component->can(WEIR_TARGET_CLEAR)},
      {"transformed", !plan.transforms.empty()},
      {"debug", session.manifest().debug}};
  return settings;
}

std::vector<StageSpec> stages_of(const DatasetPlan& plan) {
  std::vector<StageSpec> stages;
  stages.reserve(plan.transforms.size() + 2);
  for (const PluginUse& transform : plan.transforms) {
    stages.push_back(
        {"transform " + std::to_string(stages.size() + 1) + " " + transform.component->name, transform});
  }
  if (const auto& detector = plan.detector) {
    const auto place = detector->component->can(WEIR_STAGE_AFTER_TRANSFORMS) ? stages.end() : stages.begin();
    stages.insert(place, {"detector " + detector->component->name, *detector});
  }
  return stages;
}

}  // namespace weir::core
