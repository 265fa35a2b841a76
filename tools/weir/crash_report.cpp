#include "tools/weir/crash_report.hpp"

#include "core/engine/notification.hpp"
#include "core/engine/run_record.hpp"
#include "core/report/run_report.hpp"
#include "core/support/log.hpp"

namespace weir::cli {
namespace {

void record(Invocation& invocation, size_t operand, const core::RunResult& run) try {
  const auto session = invocation.open(invocation.manifest(operand), core::Access::write);
  session->naming();
  core::record_run(*session, run, false);
} catch (const std::exception& error) {
  core::warn_not_recorded(run, error.what());
}

// `again` is the cause of a second crash, which came while this run was being recorded.
void report(Invocation& invocation, const Json& note, const std::optional<std::string>& again) {
  const size_t operand = note.at("first");
  // It loads no plugin, and so cannot crash in the same way.
  const core::Outline pipeline = core::load_outline(invocation.operands().at(operand));
  const std::string cause = note.at("cause");
  core::RunResult run{.pipeline = pipeline.name,
                      .id = core::new_run_id(),
                      .started_at = note.at("started_at"),
                      .error = bug_error(cause)};
  run.seconds = static_cast<double>(now_micros() - run.started_at) / micros_per_second;

  if (again) {
    core::warn_not_recorded(run, *again);
  } else {
    core::log_error(pipeline.name + ": " + cause);
    core::leave_crash_note(note.dump());
    record(invocation, operand, run);
  }
  core::leave_crash_note("");
  const Json result = core::to_json(run);
  invocation.print(result, core::run_summary(result));
  core::notify(pipeline, result);
}

}  // namespace

ActiveRun::ActiveRun(size_t first, size_t count) {
  core::leave_crash_note(Json{{"first", first}, {"end", first + count}, {"started_at", now_micros()}}.dump());
}

void report_crashed_runs(Invocation& invocation, const core::Crash& crash) {
  Json note = Json::parse(crash.note);
  // If it is the target that crashes, recording brings us here once more.
  auto again = note.contains("cause") ? std::optional(crash.cause) : std::nullopt;
  if (!again) note["cause"] = printable(crash.cause);
  for (size_t operand = note.at("first"); operand < note.at("end"); ++operand) {
    note["first"] = operand;
    report(invocation, note, std::exchange(again, std::nullopt));
  }
}

}  // namespace weir::cli
