#include "core/schedule/follower.hpp"

#include "core/support/log.hpp"

namespace weir::core {

// The manifest stays as it was, but a secret in a file may have been rotated.
void Follower::reread_references(Registry& registry) try {
  manifest_ = load_manifest(file_, registry, text_);
} catch (const Refusal& refusal) {
  log(WEIR_LOG_WARNING, manifest_.name + ": going on with the values that it last read: " + refusal.what());
}

std::optional<Json> Follower::poll(Registry& registry, const Cancellation& stop) {
  // Often enough for `status` to tell a quiet source from a follower that has died.
  constexpr auto record_every = std::chrono::minutes(1);
  const auto start = Clock::now();
  const bool reads_whole = start >= whole_reads_due_;
  const Poll this_poll{
      .first = !started_, .reads_whole = reads_whole, .must_record = reads_whole || start >= record_due_};
  options_.poll = this_poll;
  std::unique_ptr<Session> session;
  std::unique_ptr<RunResult> result;
  try {
    if (started_) reread_references(registry);
    session = std::make_unique<Session>(manifest_, registry, stop, Access::write);
  } catch (const Error& error) {
    log_error(manifest_.name + ": " + error.what());
    result = std::make_unique<RunResult>(RunResult{.pipeline = manifest_.name, .error = error});
  }
  if (session) result = run_pipeline(*session, filter_, options_);

  due_ = start + manifest_.poll_every();
  if (this_poll.must_record) record_due_ = start + record_every;
  const bool reload_is_due = options_.reload && !result->error && !result->ok();
  if (!result->error) {
    started_ = true;
    if (this_poll.reads_whole) failing_.clear();
    for (const DatasetResult& one : result->datasets) {
      failing_.erase(one.plan->scope());
      if (one.error) failing_.insert(one.plan->scope());
    }
    options_.reload = options_.force = false;
    const auto failed_whole_read = [](const DatasetResult& one) {
      return one.error && one.plan->fingerprint.is_null();
    };
    if (this_poll.reads_whole) {
      const auto next = manifest_.schedule.next_after(result->started_at);
      const auto wait =
          next ? std::chrono::microseconds(*next - result->started_at) : Schedule::default_period;
      whole_reads_due_ = start + (std::ranges::any_of(result->datasets, failed_whole_read)
                                      ? std::min<Clock::duration>(wait, record_every)
                                      : wait);
    }
  }
  bool should_report = moved_rows(*result);
  if (!stop.cancelled()) {
    cannot_start_ = reload_is_due || (!started_ && result->error->status() != WEIR_RETRY);
    const bool ok = !result->error && failing_.empty();
    const bool status_changed = std::exchange(ok_, ok) != ok;
    if (status_changed && !this_poll.must_record) record_due_ = start;
    should_report = should_report || status_changed || this_poll.first;
  }
  return should_report ? std::optional(to_json(*result)) : std::nullopt;
}

}  // namespace weir::core
