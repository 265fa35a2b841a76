#include "tools/weir/crash_report.hpp"

#include "core/report/run_report.hpp"
#include "core/run/notification.hpp"
#include "core/run/run_record.hpp"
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

}  // namespace

RunUnderWay::RunUnderWay(size_t operand) {
  core::leave_crash_note(Json{{"operand", operand}, {"started_at", now_micros()}}.dump());
}

void report_crashed_run(Invocation& invocation, const core::Crash& crash) {
  Json note = Json::parse(crash.note);
  const size_t operand = note.at("operand");
  // It loads no plugin, and so cannot crash in the same way.
  const core::Outline pipeline = core::load_outline(invocation.operands().at(operand));
  const std::string cause = note.value("cause", crash.cause);
  core::RunResult run{.pipeline = pipeline.name,
                      .id = core::new_run_id(),
                      .started_at = note.at("started_at"),
                      .error = bug_error(cause)};
  run.seconds = static_cast<double>(now_micros() - run.started_at) / micros_per_second;

  // If it is the target that crashes, recording brings us here once more.
  if (note.contains("cause")) {
    core::warn_not_recorded(run, crash.cause);
  } else {
    core::log_error(pipeline.name + ": " + cause);
    note["cause"] = printable(cause);
    core::leave_crash_note(note.dump());
    record(invocation, operand, run);
  }
  core::leave_crash_note("");
  const Json result = core::to_json(run);
  invocation.print(result, core::run_summary(result));
  core::notify(pipeline, result);
}

}  // namespace weir::cli
