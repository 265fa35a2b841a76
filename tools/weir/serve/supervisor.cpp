#include "tools/weir/serve/supervisor.hpp"

#include "core/loader/library.hpp"
#include "core/report/records.hpp"
#include "core/report/run_report.hpp"
#include "core/support/log.hpp"
#include "core/support/secrets.hpp"
#include "tools/weir/outcome.hpp"

namespace weir::cli {
namespace {

constexpr int64_t outlines_every = micros_per_second;
constexpr int64_t inspections_every = 60 * micros_per_second;
constexpr int64_t pause_after_follower = 5 * micros_per_second;
constexpr size_t max_unrecorded_runs = 30;

}  // namespace

Supervisor::Supervisor(const Invocation& invocation, size_t jobs) : invocation_(invocation), jobs_(jobs) {
  for (const auto& file : invocation.operands()) served_.emplace_back().file = file;
}

void Supervisor::read_outlines() {
  for (ServedPipeline& served : served_) {
    // Its worker goes by the outline that it started with.
    if (served.scheduled.busy) continue;
    try {
      core::Outline outline = core::load_outline(served.file);
      if (outline.name != served.outline.name || outline.target_version != served.outline.target_version) {
        served.scheduled = {};
        served.status = Json::object();
      }
      if (outline.schedule.text != served.outline.schedule.text || served.scheduled.known_since == 0)
        served.scheduled.known_since = now_micros();
      if (outline.version != served.outline.version) {
        served.scheduled.lock = outline.target_version;
        served.inspection_due = 0;
      }
      served.scheduled.schedule = outline.schedule;
      served.outline = std::move(outline);
      served.outline_fault.clear();
    } catch (const std::exception& error) {
      served.outline_fault = core::masked(error.what());
    }
  }
}

core::ScheduledPipelines Supervisor::scheduled_pipelines() {
  core::ScheduledPipelines pipelines;
  for (ServedPipeline& served : served_) {
    const bool twice =
        !served.outline.name.empty() && !pipelines.emplace(served.outline.name, served.scheduled).second;
    served.order_fault =
        twice ? served.file + ": another manifest has the name " + shown(served.outline.name) : "";
  }
  for (ServedPipeline& served : served_) {
    if (served.outline.name.empty() || !served.order_fault.empty()) continue;
    const std::string fault = core::order_fault_of(pipelines, served.outline.name, true);
    if (!fault.empty()) served.order_fault = served.file + ": " + fault;
    pipelines.at(served.outline.name).usable = served.fault().empty() &&
                                               served.inspected_version == served.outline.version &&
                                               (served.outline.schedule.continuous || !served.is_following);
  }
  return pipelines;
}

void Supervisor::tick() {
  const std::scoped_lock lock(mutex_);
  const int64_t now = now_micros();
  if (std::abs(now - outlines_due_) >= outlines_every) {
    read_outlines();
    outlines_due_ = now;
  }
  core::ScheduledPipelines pipelines = scheduled_pipelines();
  const auto has_room = [&] {
    return std::cmp_less(
        std::ranges::count_if(served_, [](const ServedPipeline& one) { return one.scheduled.busy; }), jobs_);
  };
  for (auto name = core::next_to_run(pipelines, now); name && has_room();
       name = core::next_to_run(pipelines, now)) {
    ServedPipeline& served =
        *std::ranges::find(served_, *name, [](const ServedPipeline& one) { return one.outline.name; });
    served.scheduled.last_start = now;
    served.running = true;
    start(served, pipelines, &Supervisor::run);
  }
  for (ServedPipeline& served : served_) {
    const bool inspects =
        served.outline_fault.empty() && served.order_fault.empty() && now >= served.inspection_due;
    if (inspects && has_room() && core::is_free(pipelines, served.outline.name))
      start(served, pipelines, &Supervisor::inspect);
    keep_following(served);
  }
  was_usable_ =
      was_usable_ || std::ranges::any_of(pipelines, [](const auto& entry) { return entry.second.usable; });
  if (!was_usable_ &&
      std::ranges::none_of(served_, [](const ServedPipeline& one) { return one.fault().empty(); }))
    throw core::Refusal(join(served_, "\n", &ServedPipeline::fault));
  for (ServedPipeline& served : served_) {
    if (was_usable_ && std::exchange(served.logged_fault, served.fault()) != served.fault() &&
        !served.fault().empty())
      core::log_error(served.fault());
  }
}

void Supervisor::start(ServedPipeline& served, core::ScheduledPipelines& pipelines,
                       void (Supervisor::*work)(ServedPipeline&)) {
  pipelines.at(served.outline.name).busy = served.scheduled.busy = true;
  served.inspection_due = now_micros() + inspections_every;
  served.worker = std::jthread([this, &served, work] {
    try {
      (this->*work)(served);
    } catch (const std::exception& error) {
      core::log_error(served.outline.name + ": " + error.what());
    }
    const std::scoped_lock lock(mutex_);
    // A follower may have asked for another meanwhile.
    if (served.inspection_due != 0) served.inspection_due = now_micros() + inspections_every;
    if (!served.is_following) served.progress = nullptr;
    served.scheduled.busy = served.running = false;
  });
}

void Supervisor::keep_following(ServedPipeline& served) {
  if (!served.fault().empty() || served.inspected_version != served.outline.version) return;
  if (served.is_following) {
    if (served.followed_version != served.outline.version && served.follower.request_stop())
      core::log(WEIR_LOG_INFO,
                served.outline.name + ": its manifest has changed, so its follower is stopped");
    return;
  }
  if (!served.outline.schedule.continuous || served.running || now_micros() < served.follow_due) return;
  served.is_following = true;
  served.followed_version = served.outline.version;
  served.scheduled.last_start = now_micros();
  served.follower = std::jthread([this, &served, outline = served.outline](const std::stop_token& stop) {
    try {
      follow(served, outline, stop);
    } catch (const std::exception& error) {
      core::log_error(outline.name + ": " + error.what());
    }
    const std::scoped_lock lock(mutex_);
    served.follow_due = now_micros() + (stop.stop_requested() ? 0 : pause_after_follower);
    served.inspection_due = 0;
    served.progress = nullptr;
    served.is_following = false;
  });
}

void Supervisor::follow(ServedPipeline& served, const core::Outline& outline, const std::stop_token& stop) {
  const int64_t started = now_micros();
  Json last;
  const auto note = [&](Json result) {
    if (!result.contains("datasets")) return;
    invocation_.print(result, core::run_summary(result));
    ++served.run_counts[result.at("status")];
    if (result.at("status") == "ok") served.scheduled.last_success = now_micros();
    if (last.is_null() || last.at("status") != result.at("status")) served.inspection_due = 0;
    last = std::move(result);
  };
  core::Program program = weir({"run", "--follow", "--progress"}, served, note);
  program.stop = stop;
  const std::string ending = core::run_to_end(program);
  if (stop.stop_requested() || invocation_.stop().cancelled()) return;
  const std::string error = "'weir run --follow' ended" + (ending.empty() ? "" : " with " + ending);
  core::log_error(outline.name + ": " + error + ", and is started again");
  if (!last.is_null() && last.at("status") != "ok") return;
  const Json result = core::to_json(core::RunResult{.pipeline = outline.name,
                                                    .seconds = core::seconds_between(started, now_micros()),
                                                    .error = bug_error(error)});
  run_hook(outline, result);
  const std::scoped_lock lock(mutex_);
  note(result);
}

core::Program Supervisor::weir(const std::vector<std::string>& words, ServedPipeline& served,
                               std::function<void(Json)> on_result) {
  core::Program program{.words = {core::program_folder() / "weir"},
                        .quiet = words.front() != "run",
                        .stop = invocation_.stop().token()};
  program.words.insert(program.words.end(), words.begin(), words.end());
  for (const std::string flag : {"plugin-path", "log-level"}) {
    for (const auto& value : invocation_.values(flag)) program.words.push_back("--" + flag + "=" + value);
  }
  program.words.insert(program.words.end(), {"--json", "--", served.file});
  program.on_line = [this, &served, on_result = std::move(on_result)](const std::string& line) {
    Json printed = Json::parse(line, nullptr, false);
    if (!printed.contains("status")) return;
    const std::scoped_lock lock(mutex_);
    if (printed.at("status") != "running") return on_result(std::move(printed));
    served.progress = std::move(printed);
  };
  return program;
}

Json Supervisor::ask(const std::string& command, ServedPipeline& served) {
  std::vector words{command};
  if (command == "run") words.emplace_back("--progress");
  Json answer;
  core::Program program = weir(words, served, [&](Json printed) { answer = std::move(printed); });
  if (command != "run") program.time_limit = std::chrono::minutes(5);
  const std::string ending = core::run_to_end(program);
  if (!answer.is_null()) return answer;
  const std::string error = "'weir " + command + "' ended with " + (ending.empty() ? "no result" : ending);
  if (!invocation_.stop().cancelled()) core::log_error(served.outline.name + ": " + error);
  return {{"status", "failed"}, {"error", error}};
}

void Supervisor::inspect(ServedPipeline& served) {
  const Json validated = ask("validate", served);
  if (!validated.contains("error")) refresh_status(served);
  const std::scoped_lock lock(mutex_);
  served.plugin_fault = validated.value("error", "");
  served.stages = validated.value("stages", Json());
  if (!validated.value("one_writer", true)) served.scheduled.lock.clear();
  served.inspected_version = served.outline.version;
}

void Supervisor::refresh_status(ServedPipeline& served) {
  Json status = ask("status", served);
  const std::scoped_lock lock(mutex_);
  served.status_error = status.value("error", "");
  if (!served.status_error.empty()) return;
  // From here on the server goes by its own runs.
  if (!served.scheduled.last_start && status.at("last_run").is_object()) {
    served.scheduled.last_start = core::instant_in(status.at("last_run").at("started_at"));
    if (status.at("last_success").is_string())
      served.scheduled.last_success = core::instant_in(status.at("last_success"));
  }
  served.status = std::move(status);
}

void Supervisor::run(ServedPipeline& served) {
  const int64_t started = now_micros();
  Json result = ask("run", served);
  const int64_t ended = now_micros();
  const double seconds = core::seconds_between(started, ended);
  // It did not get as far as its hooks.
  if (!result.contains("datasets")) {
    result = core::to_json(core::RunResult{
        .pipeline = served.outline.name, .seconds = seconds, .error = bug_error(result.value("error", ""))});
    run_hook(served.outline, result);
  }
  if (!invocation_.stop().cancelled()) refresh_status(served);

  const std::scoped_lock lock(mutex_);
  invocation_.print(result, core::run_summary(result));
  ++served.run_counts[result.at("status")];
  if (result.at("status") == "ok") served.scheduled.last_success = ended;
  const Json recorded = served.status.value("last_run", Json());
  if (recorded.is_object() && core::instant_in(recorded.at("started_at")) >= started) return;
  Json entry{
      {"started_at", core::instant_or_null(started)}, {"status", result.at("status")}, {"seconds", seconds}};
  if (result.at("status") != "ok") entry["error"] = core::first_error(result);
  served.unrecorded_runs.insert(served.unrecorded_runs.begin(), entry);
  if (served.unrecorded_runs.size() > max_unrecorded_runs) served.unrecorded_runs.erase(max_unrecorded_runs);
}

Json Supervisor::views() {
  const std::scoped_lock lock(mutex_);
  const core::ScheduledPipelines pipelines = scheduled_pipelines();
  Json views = Json::array();
  for (const ServedPipeline& served : served_)
    views.push_back(view_of(served, served.fault().empty() && !served.outline.name.empty()
                                        ? core::due_at(pipelines, served.outline.name)
                                        : std::nullopt));
  return views;
}

}  // namespace weir::cli
