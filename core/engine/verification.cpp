#include "core/engine/verification.hpp"

#include "core/engine/job.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/support/log.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

std::string reason_to_skip(const DatasetPlan& plan, const DatasetState& state) {
  if (plan.settings.write == Write::none) return "it has no table but that of its changes";
  if (state.consumed()) return "the source has deleted what it delivered";
  if (plan.settings.write == Write::append && plan.fingerprint.is_null())
    return "its table gathers a copy from each run";
  return "";
}

// For the stages that make the expected rows, of which only the main table's live ones count.
std::string first_run_settings(StageSettings settings) {
  DatasetSettings& dataset = settings.dataset;
  if (!dataset.history.from) dataset.history = {};
  if (dataset.deletes == Deletes::soft) dataset.deletes = Deletes::hard;
  dataset.store_changes = false;
  dataset.loads.reset();
  settings.run.commits = false;
  settings.run.debug = {};
  return settings.dump();
}

Json compare_with_table(Session& session, DatasetPlan plan, const DatasetState& state, size_t max_examples) {
  Json options{{"examples", max_examples}};
  if (plan.detector && plan.detector->component->can(WEIR_STAGE_SCANS)) {
    options["ignore"] = plan.detector->options.value("ignore", Json::array());
    plan.detector.reset();
  }
  // Any other feed is played from its start, but a log does not reach back that far.
  if (plan.loads_alone()) {
    plan.dataset.flags &= ~WEIR_DATASET_FEED;
    plan.selection.flags |= WEIR_SELECTION_WHOLE;
  }
  StageSettings settings = stage_settings(session, plan, {.now = now_micros()});
  TargetHandle& target = session.connections().target();
  DatasetTables tables(session, plan, target, state);
  DatasetTables no_tables(session, plan, target, state);
  no_tables.hide_own_tables();
  SourceHandle& source = session.connections().source(*plan.source);
  DifferingRanges ranges;
  // A history is checked against all of the table's rows.
  if (!plan.settings.history.enabled) {
    const Handle::CancelScope source_scope(source, plan.log_label, session.cancellation());
    const Handle::CancelScope target_scope(target, plan.log_label, session.cancellation());
    ranges = find_differing_ranges(plan, source, tables, text_list(options, "ignore")).value_or(ranges);
  }
  settings.run.key_ranges = ranges.in_target;
  auto stages = running_stages(session.registry(), plan, last_stage(session.registry()));
  // The expected rows get the types that the table has.
  StageSpec& typing = *std::ranges::find(stages, type_stage_id, &StageSpec::id);
  typing.checkpoint = state.checkpoint(type_stage_id);
  typing.settings = settings.dump();
  typing.tables = &tables;
  stages.push_back({.id = plugin_defaults::verifier,
                    .plugin = {&session.registry().find(WEIR_TRANSFORM, plugin_defaults::verifier), options},
                    .settings = settings.dump(),
                    .tables = &tables});
  Flow flow(session, {plan.log_label, first_run_settings(settings), stages, plan.settings.key, &no_tables});

  const Handle::CancelScope source_scope(source, plan.log_label, flow.cancellation());
  const Handle::CancelScope target_scope(target, plan.log_label, flow.cancellation());
  ReadTotals totals;
  ReadSettings reading{.key_ranges = ranges.in_source};
  std::map<std::string, EntryStore> entries;
  if (const std::string component = plan.source_component();
      plan.forgets() && state.checkpoints.contains(component)) {
    entries = stored_entries(target, plan, [&](const std::string& name) { return name == component; });
    reading = {.checkpoint = state.checkpoint(component),
               .entries = &entries[component],
               .selection_flags = WEIR_SELECTION_AGAIN};
  }
  Reader reader(plan, source, flow, reading, totals);
  Json report{{"skipped", "the source has nothing whole to read yet"}};
  int64_t rejected = 0;
  flow.run([&] { reader.read_all(); },
           [&](const Event& event, const Commit* commit) {
             if (event.kind == WEIR_EVENT_REJECTED) {
               require_tolerated(plan, event.rejection);
               ++rejected;
             }
             if (commit != nullptr && commit->checkpoints.contains(plugin_defaults::verifier))
               report = commit->checkpoints.at(plugin_defaults::verifier);
           });
  report["rejected"] = rejected;
  for (const char* count : {"source_rows", "target_rows"}) {
    if (report.contains(count)) report[count] = report.at(count).get<int64_t>() + ranges.equal_rows;
  }
  return report;
}

std::string verdict_on(const Json& report) {
  if (report.contains("error")) return "failed";
  if (report.contains("skipped")) return "skipped";
  const bool equal = report.at("missing") == 0 && report.at("changed") == 0 && report.at("extra") == 0 &&
                     report.value("history", Json()).empty();
  return equal ? "ok" : "different";
}

}  // namespace

Json verify_dataset(Session& session, const DatasetPlan& plan, size_t max_examples) {
  Json report;
  try {
    if (plan.error) throw Error(*plan.error);
    const DatasetState state = session.state_of(plan.name, plan.source->name);
    const std::string reason = reason_to_skip(plan, state);
    if (reason.empty()) {
      session.retrying(plan.log_label,
                       [&] { report = compare_with_table(session, plan, state, max_examples); });
    } else {
      report["skipped"] = reason;
    }
  } catch (const Error& error) {
    session.cancellation().throw_if_cancelled();
    log_error(plan.log_label + ": " + error.what());
    report["error"] = masked(error.what());
  }
  Json entry = dataset_entry(plan.name, plan.source->name);
  entry["status"] = verdict_on(report);
  entry.update(report);
  return entry;
}

}  // namespace weir::core
