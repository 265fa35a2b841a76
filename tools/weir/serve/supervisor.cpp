#include "tools/weir/serve/supervisor.hpp"

#include "core/loader/library.hpp"
#include "core/report/records.hpp"
#include "core/report/run_report.hpp"
#include "core/support/log.hpp"
#include "core/support/program.hpp"
#include "core/support/secrets.hpp"
#include "tools/weir/outcome.hpp"

namespace weir::cli {
namespace {

constexpr int64_t outlines_every = micros_per_second;
constexpr int64_t inspections_every = 60 * micros_per_second;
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
    pipelines.at(served.outline.name).usable =
        served.fault().empty() && served.inspected_version == served.outline.version;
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
  served.worker = std::jthread([this, &served, work] {
    try {
      (this->*work)(served);
    } catch (const std::exception& error) {
      core::log_error(served.outline.name + ": " + error.what());
    }
    const std::scoped_lock lock(mutex_);
    served.inspection_due = now_micros() + inspections_every;
    served.progress = nullptr;
    served.scheduled.busy = served.running = false;
  });
}

Json Supervisor::ask(const std::string& command, ServedPipeline& served) {
  const bool runs = command == "run";
  core::Program program{.words = {core::program_folder() / "weir", command, "--json"},
                        .quiet = !runs,
                        .stop = invocation_.stop().token()};
  for (const std::string flag : {"plugin-path", "log-level"}) {
    for (const auto& value : invocation_.values(flag)) program.words.push_back("--" + flag + "=" + value);
  }
  if (runs) program.words.emplace_back("--progress");
  if (!runs) program.time_limit = std::chrono::minutes(5);
  program.words.insert(program.words.end(), {"--", served.file});
  Json answer;
  program.on_line = [&](const std::string& line) {
    Json printed = Json::parse(line, nullptr, false);
    if (!printed.contains("status")) return;
    const std::scoped_lock lock(mutex_);
    (printed.at("status") == "running" ? served.progress : answer) = std::move(printed);
  };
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
  const double seconds = std::round(static_cast<double>(ended - started) / 1e3) / 1e3;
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
