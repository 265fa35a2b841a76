#include "core/schedule/stream_report.hpp"

#include "core/engine/run_record.hpp"
#include "core/engine/runner.hpp"
#include "core/support/log.hpp"

namespace weir::core {

std::optional<Json> StreamReport::take(const std::optional<Error>& error, std::chrono::microseconds pause,
                                       bool is_last) {
  const auto now = Clock::now();
  const bool status_changed = std::exchange(has_failed_, error.has_value()) != error.has_value() && !is_last;
  if (!status_changed && !is_last && now < report_due_) return std::nullopt;
  const bool records_all = !is_last && (status_changed || now >= record_due_);
  const auto news = roster_.take_news(records_all);
  const int64_t started_at = std::exchange(reported_at_, now_micros());
  if (news.empty() && !status_changed) return std::nullopt;
  if (records_all) record_due_ = now + record_every;
  RunResult run{.pipeline = sessions_.manifest().name,
                .id = new_run_id(),
                .started_at = started_at,
                .seconds = seconds_between(started_at, reported_at_),
                .error = error};
  add_datasets(run, news);
  record(run);
  if (moved_rows(run)) report_due_ = now + pause;
  return moved_rows(run) || status_changed ? std::optional(to_json(run)) : std::nullopt;
}

void StreamReport::add_datasets(RunResult& run, const std::vector<News>& news) const {
  const auto& sources = sessions_.manifest().sources;
  run.plans.reserve(news.size());
  for (const News& one : news) {
    DatasetResult& result = run.datasets.emplace_back();
    result.plan = &run.plans.emplace_back(DatasetPlan{
        .name = one.name, .source = &*std::ranges::find(sources, one.source, &SourceEntry::name)});
    result.add(one.totals);
    result.forget_uncommitted_reads();
    result.as_of = one.as_of;
    result.error = one.error;
    result.seconds = run.seconds;
    warn_of_rejects(run.pipeline + ": " + result.plan->label(), result.rejected);
  }
}

void StreamReport::record(RunResult& run) try {
  if (!session_) session_ = sessions_.open(Sessions::Use::chore, stop_);
  session_->naming();
  try {
    if (run.ok() && moved_rows(run) && !stop_.cancelled())
      run_sql_hook(*session_, "hooks.after", sessions_.manifest().hooks.after);
  } catch (const Error& error) {
    log_error(run.pipeline + ": " + error.what());
    run.error = error;
  }
  record_run(*session_, run, true);
  session_->connections().target().let_go();
} catch (const Error& error) {
  session_.reset();
  if (!stop_.cancelled()) warn_not_recorded(run, error.what());
}

}  // namespace weir::core
