#include "tools/weir/outcome.hpp"

#include "core/engine/run_record.hpp"
#include "core/report/run_report.hpp"
#include "core/support/log.hpp"
#include "core/support/program.hpp"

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
void report_crashed_run(Invocation& invocation, const Json& note, const std::optional<std::string>& again) {
  const size_t operand = note.at("first");
  // It loads no plugin, and so cannot crash in the same way.
  const core::Outline pipeline = core::load_outline(invocation.operands().at(operand));
  const std::string cause = note.at("cause");
  core::RunResult run{.pipeline = pipeline.name,
                      .id = core::new_run_id(),
                      .started_at = note.value("started_at", now_micros()),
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
  report_run(invocation, pipeline, core::to_json(run));
}

}  // namespace

void run_hook(const core::Outline& pipeline, const Json& run) {
  const bool ok = run.at("status") == "ok";
  const char* hook = ok ? "on_success" : "on_failure";
  const auto& words = ok ? pipeline.hooks.on_success : pipeline.hooks.on_failure;
  if (words.empty()) return;
  const std::string ending = core::run_to_end({.words = words,
                                               .folder = pipeline.folder,
                                               .input = core::json_line(run),
                                               .time_limit = std::chrono::minutes(5)});
  if (!ending.empty())
    core::log(WEIR_LOG_WARNING, pipeline.name + ": hooks." + hook + " ended with " + ending);
}

void report_run(const Invocation& invocation, const core::Outline& pipeline, const Json& run) {
  invocation.print(run, core::run_summary(run));
  run_hook(pipeline, run);
}

ActiveRun::ActiveRun(size_t first, size_t count, bool follows) {
  Json note{{"first", first}, {"end", first + count}};
  if (!follows) note["started_at"] = now_micros();
  core::leave_crash_note(note.dump());
}

int report_crashed_runs(Invocation& invocation, const core::Crash& crash) {
  Json note = Json::parse(crash.note);
  // If it is the target that crashes, recording brings us here once more.
  auto again = note.contains("cause") ? std::optional(crash.cause) : std::nullopt;
  if (!again) note["cause"] = printable(crash.cause);
  for (size_t operand = note.at("first"); operand < note.at("end"); ++operand) {
    note["first"] = operand;
    report_crashed_run(invocation, note, std::exchange(again, std::nullopt));
  }
  return exit_failed;
}

}  // namespace weir::cli
