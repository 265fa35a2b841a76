// Checks of detectors and transforms.
#include "core/engine/dataset_tables.hpp"
#include "core/engine/stages.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/plan/planner.hpp"
#include "tools/conformance/check.hpp"
#include "tools/conformance/workload.hpp"

namespace weir::conformance {
namespace {

// A transform of this name ends every pipeline by itself.
bool is_last_stage(const Subject& subject) {
  return subject.component().name == core::plugin_defaults::last_stage;
}

Pipeline pipeline_with(Subject& subject, const char* on_bad_row = "reject") {
  Json settings{{"on_bad_row", on_bad_row}};
  if (!is_last_stage(subject))
    settings[subject.component().abi.kind == WEIR_DETECTOR ? "detect" : "transform"] =
        manifest_entry(subject);
  return {subject, settings};
}

// What the stage emits for a table, with `extra` sent ahead of its rows.
std::vector<Event> events_of(Subject& subject, const core::Cancellation& cancellation,
                             const std::optional<Event>& extra) {
  Script script = Workload(subject).as_table();
  script.cuts = {7};
  const auto session = pipeline_with(subject).open(script, cancellation);
  const core::DatasetPlan plan = core::make_plan(*session, {}).datasets.at(0);
  if (plan.error) throw Error(*plan.error);
  auto stages = core::stages_of(plan);
  if (is_last_stage(subject)) stages.push_back({core::last_stage_id, subject.use()});
  core::DatasetTables tables(*session, plan, session->connections().target(), {});
  core::Flow flow(*session, {"check", core::stage_settings(*session, plan, {.now = now_micros()}).dump(),
                             stages, plan.settings.key, &tables});
  core::ReadTotals totals;
  core::Reader reader(plan, session->connections().source(*plan.source), flow, {}, totals);
  std::vector<Event> events;
  flow.run(
      [&] {
        if (extra) flow.send(*extra);
        reader.read_all();
      },
      [&](const Event& event, const core::Commit*) { events.push_back(event); });
  return events;
}

void check_passes_on(Subject& subject) {
  Event rejected(WEIR_EVENT_REJECTED);
  rejected.rejection = {"the check", "it is bad"};
  const auto events = events_of(subject, {}, rejected);
  require(
      std::ranges::any_of(events, [](const Event& event) { return event.rejection.place == "the check"; }),
      "a rejected row was not passed on; emit every event that it does not handle");
  const auto count = [&](int32_t kind) { return std::ranges::count(events, kind, &Event::kind); };
  if (subject.component().abi.kind != WEIR_TRANSFORM || is_last_stage(subject)) return;
  require(count(WEIR_EVENT_SNAPSHOT_BEGIN) == 1 && count(WEIR_EVENT_SNAPSHOT_END) == 1,
          "the edges of a snapshot were not passed on, so deleted rows would stay; emit every event that it "
          "does not handle");
}

void check_cuts(Subject& subject) {
  Workload workload(subject);
  const Script first = workload.as_table();
  workload.change({});
  std::optional<Rows> expected;
  for (const auto& cuts : {std::vector<size_t>{1000}, {1}, {1 + subject.below(9), 1 + subject.below(30)}}) {
    Pipeline pipeline = pipeline_with(subject);
    for (Script script : {first, workload.as_table()}) {
      script.cuts = cuts;
      pipeline.run(script);
    }
    if (!expected) expected = pipeline.table();
    require_same(pipeline.table(), *expected,
                 "smaller batches gave another table; keep whatever spans rows in the object, and heed each "
                 "array's offset");
  }
}

// A feed of changes must lead to the table that its outcome, loaded whole, leads to.
void check_feed(Subject& subject, Workload::ChangeKinds kinds, const std::string& remedy) {
  Workload workload(subject);
  Pipeline fed = pipeline_with(subject, kinds.partial_rows ? "fail" : "reject");
  try {
    for (int run = 0; run < 3; ++run) {
      workload.change(kinds);
      fed.run(workload.as_feed());
    }
  } catch (const Error& error) {
    // To call a row bad whose value is needed is right too.
    if (kinds.partial_rows && error.status() == WEIR_DATA) return;
    throw;
  }
  Pipeline loaded = pipeline_with(subject);
  loaded.run(workload.as_table());
  require_same(fed.table(), loaded.table(), remedy);
}

void check_change_columns(Subject& subject) {
  skip_unless(subject.component().can(WEIR_STAGE_CHANGES), "it does not declare WEIR_STAGE_CHANGES");
  check_feed(subject, {.deletes = true},
             "pass the _weir_ columns on untouched, let deletes through though they have only a key, and "
             "turn an update that it drops into a delete");
}

void check_partial_rows(Subject& subject) {
  skip_unless(subject.component().can(WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS),
              "it does not declare WEIR_STAGE_PARTIAL_ROWS");
  check_feed(
      subject, {.deletes = true, .partial_rows = true},
      "a value that is marked unchanged is not NULL: mark what comes of it unchanged too, or reject the row");
}

void check_detects(Subject& subject) {
  Workload workload(subject);
  Pipeline pipeline = pipeline_with(subject);
  Pipeline reloaded(subject, Json::object());
  for (int run = 0; run < 3; ++run) {
    pipeline.run(workload.as_table());
    reloaded.run(workload.as_table());
    require_same(pipeline.table(), reloaded.table(),
                 "every row that was added or changed since the last run must be passed on");
    const Counts again = pipeline.run(workload.as_table());
    require(again.inserted + again.updated + again.deleted == 0,
            "a run with nothing new changed the table; inside a snapshot, mark the rows that it holds back "
            "with \"K\"");
    workload.change({});
  }
}

}  // namespace

void exercise_stage(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit) {
  for (const Event& event : events_of(subject, cancellation, std::nullopt)) {
    if (event.has_batch()) visit(event.batch);
  }
}

std::vector<Check> stage_checks() {
  return {{"stage.passes-on", check_passes_on, "It passes on the events that it does not handle."},
          {"stage.batch-cuts", check_cuts, "Its results do not depend on where batches are cut."},
          {"transform.changes", check_change_columns,
           "Inserts, updates, deletes and changes of key lead to the same table as a load of their outcome."},
          {"transform.partial-rows", check_partial_rows,
           "A value that is marked unchanged is never taken for NULL."},
          {"detector.finds-changes", check_detects,
           "Run after run the table gets every new and changed row, and a run with nothing new changes "
           "nothing."}};
}

}  // namespace weir::conformance
