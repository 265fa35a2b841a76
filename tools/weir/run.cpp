// run, plan and prepare.
#include "core/report/run_report.hpp"
#include "core/run/runner.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

// A time without an offset is in the manifest's zone.
int64_t parse_now(const std::string& text, const std::string& timezone) {
  const auto instant = parse_timestamp(text, true);
  if (!instant || std::abs(instant->value) == infinite_timestamp) {
    throw core::Refusal("--now: " + shown(text) + " is not a time such as 2030-01-31T09:00:00Z");
  }
  if (!parse_timestamp(text, false)) return instant->value;
  const std::chrono::local_time<std::chrono::microseconds> local{std::chrono::microseconds(instant->value)};
  return std::chrono::locate_zone(timezone)
      ->to_sys(local, std::chrono::choose::earliest)
      .time_since_epoch()
      .count();
}

core::RunOptions run_options(const Invocation& invocation, const core::Manifest& manifest) {
  core::RunOptions options{.reload = invocation.has("reload"), .force = invocation.has("force")};
  if (const auto now = invocation.value("now")) options.now = parse_now(*now, manifest.timezone);
  if (const auto range = invocation.value("range")) {
    const size_t dots = range->find("..");
    if (dots == std::string::npos)
      throw core::Refusal("--range: expected FROM..TO, of which either may be left out");
    if (options.reload) throw core::Refusal("--range cannot go with --reload");
    options.range = {range->substr(0, dots), range->substr(dots + 2)};
  }
  return options;
}

int run(Invocation& invocation) {
  // All are checked before any runs.
  std::vector<std::pair<core::Manifest, core::RunOptions>> pipelines;
  for (size_t i = 0; i < invocation.operands().size(); ++i) {
    auto manifest = invocation.manifest(i);
    auto options = run_options(invocation, manifest);
    pipelines.emplace_back(std::move(manifest), std::move(options));
  }
  int exit_status = exit_done;
  for (auto& [manifest, options] : pipelines) {
    const auto session = invocation.open(std::move(manifest), core::Access::write);
    const auto result = core::run_pipeline(*session, invocation.filter(), options);
    const Json json = core::to_json(*result);
    invocation.print(json, core::run_summary(json));
    if (!result->ok()) exit_status = exit_failed;
  }
  return exit_status;
}

int plan_or_prepare(Invocation& invocation, core::Mode mode) {
  const bool prepares = mode == core::Mode::prepare;
  const auto session =
      invocation.open(invocation.manifest(), prepares ? core::Access::write : core::Access::read);
  const auto result =
      core::run_pipeline(*session, invocation.filter(), {.mode = mode, .reload = invocation.has("reload")});
  const Json json = core::plan_to_json(session->manifest(), *result);
  invocation.print(json, core::plan_text(json, prepares));
  if (result->ok()) return exit_done;
  const bool only_refusals =
      !result->error && std::ranges::all_of(result->datasets, [](const core::DatasetResult& dataset) {
        return !dataset.error || dataset.error->status() == WEIR_CONFIG;
      });
  return only_refusals ? exit_refused : exit_failed;
}

}  // namespace

Command run_command() {
  return {"run",
          "MANIFEST...",
          1,
          SIZE_MAX,
          "Bring the target up to date",
          {dataset_flag(),
           source_flag(),
           {"reload", "", "forget positions and replace the tables; history goes on"},
           {"range", "FROM..TO", "read this range of the watermark again"},
           {"force", "", "go past max_deletes"},
           {"now", "TIME", "the time of changes that carry none (default: the run's start)"}},
          run};
}

Command plan_command() {
  return {"plan",
          "MANIFEST",
          1,
          1,
          "Show the stages, columns, types and pending schema changes",
          {dataset_flag(), source_flag(), {"reload", "", "plan as for 'run --reload'"}},
          [](Invocation& invocation) { return plan_or_prepare(invocation, core::Mode::plan); }};
}

Command prepare_command() {
  return {"prepare",
          "MANIFEST",
          1,
          1,
          "Create and alter the target's tables, and load no rows",
          {dataset_flag(), source_flag()},
          [](Invocation& invocation) { return plan_or_prepare(invocation, core::Mode::prepare); }};
}

}  // namespace weir::cli
