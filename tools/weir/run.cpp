// run, plan and prepare.
#include <future>
#include <iostream>

#include "core/report/progress.hpp"
#include "core/report/run_report.hpp"
#include "core/schedule/follower.hpp"
#include "core/support/local_time.hpp"
#include "core/support/log.hpp"
#include "tools/weir/outcome.hpp"

namespace weir::cli {
namespace {

core::RunOptions run_options(const Invocation& invocation, const core::Manifest& manifest) {
  core::RunOptions options{.reload = invocation.has("reload"),
                           .force = invocation.has("force"),
                           .show_progress = core::show_progress_bar};
  if (const auto now = invocation.value("now")) {
    const auto instant = core::parse_instant(*now, manifest.timezone);
    if (!instant)
      throw core::Refusal("--now: " + shown(*now) + " is not a time such as 2030-01-31T09:00:00Z");
    options.now = *instant;
  }
  if (invocation.has("progress")) {
    if (!invocation.has("json")) throw core::Refusal("--progress needs --json");
    options.show_progress = [&invocation](const core::RunResult& run) {
      return core::report_progress(run,
                                   [&invocation](const Json& progress) { invocation.print(progress, ""); });
    };
  }
  if (const auto range = invocation.value("range")) {
    const size_t dots = range->find("..");
    if (dots == std::string::npos)
      throw core::Refusal("--range: expected FROM..TO, of which either may be left out");
    if (options.reload) throw core::Refusal("--range cannot go with --reload");
    options.range = {range->substr(0, dots), range->substr(dots + 2)};
  }
  return options;
}

// Follows the pipelines side by side, until a signal comes or one of them cannot start.
int follow(Invocation& invocation) {
  for (const std::string flag : {"range", "now"}) {
    if (invocation.has(flag)) throw core::Refusal("--" + flag + " cannot go with --follow");
  }
  core::Cancellation stop(&invocation.stop());
  std::list<core::Follower> followers;
  for (const std::string& file : invocation.operands())
    followers.emplace_back(file, core::read_file(file), invocation.registry(), invocation.filter(), stop);
  core::RunOptions options = run_options(invocation, followers.front().manifest());
  if (invocation.has("progress") || followers.size() > 1) options.show_progress = nullptr;
  core::log_repeats_rarely();
  // A crash stops them all.
  const ActiveRun active(0, followers.size(), true);
  std::vector<std::future<void>> running;
  for (core::Follower& follower : followers) {
    running.push_back(std::async(std::launch::async, [&] {
      const std::unique_ptr<core::Cancellation, void (*)(core::Cancellation*)> stop_others(
          &stop, [](core::Cancellation* all) { all->cancel(cancelled_error()); });
      follower.run(options, [&](const Json& run) { report_run(invocation, follower.manifest(), run); });
    }));
  }
  while (invocation.has("progress") &&
         core::sleep_unless_stopped(stop.token(), std::chrono::milliseconds(500))) {
    for (const core::Follower& follower : followers) invocation.print(follower.progress(), "");
    // Whoever started it is gone, as when `weir serve` is killed.
    if (!std::cout) stop.cancel(cancelled_error());
  }
  for (auto& one : running) one.get();
  return std::ranges::all_of(followers, &core::Follower::ok) ? exit_done : exit_failed;
}

int plan_or_prepare(Invocation& invocation, core::Mode mode) {
  const bool prepares = mode == core::Mode::prepare;
  const auto session =
      invocation.open(invocation.manifest(), prepares ? core::Access::write : core::Access::read);
  const auto result = core::run_pipeline(
      *session, invocation.filter(),
      {.mode = mode, .reload = invocation.has("reload"), .retypes = invocation.has("retype")});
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

int run_command(Invocation& invocation) {
  if (invocation.has("follow")) return follow(invocation);
  // All are checked before any runs.
  std::vector<std::pair<core::Manifest, core::RunOptions>> pipelines;
  for (size_t i = 0; i < invocation.operands().size(); ++i) {
    auto manifest = invocation.manifest(i);
    auto options = run_options(invocation, manifest);
    pipelines.emplace_back(std::move(manifest), std::move(options));
  }
  int exit_status = exit_done;
  for (size_t i = 0; i < pipelines.size(); ++i) {
    const auto& [manifest, options] = pipelines[i];
    const ActiveRun active(i);
    const Json result =
        core::run_or_hand_over(*invocation.open(manifest, core::Access::write), invocation.filter(), options);
    report_run(invocation, manifest, result);
    if (result.at("status") != "ok") exit_status = exit_failed;
  }
  return exit_status;
}

int plan_command(Invocation& invocation) { return plan_or_prepare(invocation, core::Mode::plan); }

int prepare_command(Invocation& invocation) { return plan_or_prepare(invocation, core::Mode::prepare); }

}  // namespace weir::cli
