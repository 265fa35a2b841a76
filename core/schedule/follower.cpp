#include "core/schedule/follower.hpp"

#include <malloc.h>

#include <ranges>

namespace weir::core {
namespace {

using std::chrono::microseconds, std::chrono::seconds;

void refuse_what_cannot_follow(const Plan& plan) {
  for (const DatasetPlan& dataset : plan.datasets) {
    if (dataset.truncates_history())
      throw Refusal(dataset.name +
                    ": 'backdated: truncate' goes by whole runs, so it cannot go with --follow");
  }
}

}  // namespace

Follower::Follower(std::filesystem::path file, std::string text, Registry& registry, Filter filter,
                   const Cancellation& stop)
    : sessions_(std::move(file), std::move(text), registry), filter_(std::move(filter)), stop_(&stop) {
  for (const SourceEntry& source : manifest().sources)
    watches_.try_emplace(source.name, roster_, source.name);
}

microseconds Follower::poll_every() const {
  return manifest().commit_every.value_or(std::max<microseconds>(commit_every_, seconds(5)));
}

void Follower::run(const RunOptions& options, const Report& tell) {
  // A hook may want to open the target.
  const Report report = [&](const Json& run) {
    const auto turn = sessions_.take_turn();
    tell(run);
  };
  try {
    presence_.wait_for_its_turn(*sessions_.open(Sessions::Use::chore, stop_));
    while (!stop_.cancelled()) {
      step(options, report);
      const auto soon = Clock::now() + std::chrono::milliseconds(500);
      roster_.wait(stop_.token(), poll_due_ > Clock::now() ? std::min(poll_due_, soon) : soon);
    }
  } catch (...) {
    stop_.cancel(cancelled_error());
    throw;
  }
  shut_down(report);
}

void Follower::step(const RunOptions& first, const Report& report) {
  errands_.remove_if([&](RunningErrand& errand) {
    if (!errand.is_over) return false;
    errand.thread.join();
    // The heap would otherwise keep much of what a load has freed.
    if (errand.assignment.loads || Clock::now() - errand.start > seconds(1)) malloc_trim(0);
    conclude(errand, first, report);
    return true;
  });
  if (stop_.cancelled()) return;
  if (has_begun_) {
    start_threads();
    report_streams(report, false);
    start_errands();
  }
  if (Clock::now() < poll_due_) return;
  const auto polls =
      std::ranges::count_if(errands_, [](const RunningErrand& one) { return one.assignment.polls; });
  // The datasets that a slow poll is done with need not wait for the rest of it.
  const bool all_are_slow = std::ranges::all_of(errands_, [](const RunningErrand& one) {
    return !one.assignment.polls || Clock::now() - one.start > seconds(5);
  });
  if (polls == 0) {
    start_poll(has_started_ ? nullptr : &first, false);
  } else if (all_are_slow && polls < most_of_a_kind() && has_begun_ && !request_) {
    start_poll(nullptr, true);
  }
}

void Follower::shut_down(const Report& report) {
  for (RunningErrand& errand : errands_) {
    errand.thread.join();
    if (errand.moved_rows) report(errand.run);
  }
  streams_.clear();
  report_streams(report, true);
  chores_.clear();
}

void Follower::start_threads() {
  if (chores_.empty()) {
    const microseconds every = std::clamp<microseconds>(commit_every_, seconds(1), record_every);
    chores_.emplace_back(
        sessions_, stop_, std::min<microseconds>(every, seconds(5)),
        [this, every](Session& session) { presence_.sign_in(session, every); },
        [this](Session& session) { presence_.sign_out(session); });
  }
  for (const auto& [group, source] : roster_.groups()) {
    if (watched_.insert(source).second) {
      const microseconds every = std::clamp<microseconds>(poll_every(), seconds(1), record_every);
      chores_.emplace_back(sessions_, stop_, every, [&watch = watches_.at(source)](Session& session) {
        watch.look_at_source(session);
        watch.look_at_target(session);
      });
    }
    streams_.try_emplace(group, group, source, sessions_, roster_, stop_);
  }
}

void Follower::start_poll(const RunOptions* first, bool is_beside_poll) {
  const auto now = Clock::now();
  poll_due_ = now + poll_every();
  auto assignment = roster_.assign_poll(now >= poll_record_due_ || poll_failed_, is_beside_poll);
  if (first != nullptr && !assignment) assignment = roster_.assign_members(false, true);
  if (!assignment) return;
  if (first == nullptr) return start_errand(std::move(*assignment), filter_, {});
  assignment->polls = assignment->reads_all = assignment->loads = true;
  start_errand(std::move(*assignment), filter_, *first, {.first = true, .runs_before_hook = true});
}

void Follower::start_request() {
  const auto is_asked_for = [](const RunningErrand& one) { return one.assignment.is_asked_for; };
  if (!has_started_ || std::ranges::any_of(errands_, is_asked_for)) return;
  if (!request_) request_ = presence_.take_request();
  const bool of_members = answer_.is_null();
  auto assignment = request_ ? roster_.assign_request(request_->filter, of_members) : std::nullopt;
  if (!assignment) return;
  Filter filter = request_->filter;
  filter.shard = filter_.shard;
  start_errand(
      std::move(*assignment), std::move(filter), request_->options,
      {.runs_before_hook = of_members, .runs_after_hook = !of_members && answer_.at("status") == "ok"});
}

void Follower::start_errands() {
  start_request();
  for (Watch& watch : std::views::values(watches_)) finds_new_ = watch.take_new_listing() || finds_new_;
  for (const bool catches_up : {false, true}) {
    const auto is_alike = [&](const RunningErrand& other) {
      return !other.assignment.polls && other.assignment.catches_up == catches_up;
    };
    if (std::ranges::count_if(errands_, is_alike) >= most_of_a_kind()) continue;
    const bool searches = !catches_up && finds_new_ && Clock::now() >= search_due_;
    if (auto assignment = roster_.assign_members(catches_up, searches)) {
      if (!catches_up) finds_new_ = false;
      start_errand(std::move(*assignment), filter_, {});
    }
  }
}

void Follower::start_errand(Assignment assignment, Filter filter, RunOptions options, Errand asked) {
  RunningErrand& errand = errands_.emplace_back();
  filter.except = std::exchange(assignment.except, {});
  errand.is_first = asked.first;
  asked.catches_up = assignment.catches_up;
  asked.must_record =
      !assignment.polls || assignment.reads_all || assignment.has_timed || errand.start >= poll_record_due_;
  if (assignment.polls && asked.must_record) poll_record_due_ = errand.start + record_every;
  assignment.reloads = options.reload;
  options.locks = sessions_.locks();
  options.follows = !assignment.is_asked_for;
  options.errand = std::move(asked);
  errand.assignment = std::move(assignment);
  errand.thread = std::jthread([this, &errand, filter = std::move(filter), options = std::move(options)] {
    run_errand(errand, filter, options);
    roster_.release(errand.assignment, stop_.cancelled() ? std::nullopt : errand.error, poll_every());
    errand.is_over = true;
    roster_.wake();
  });
}

void Follower::run_errand(RunningErrand& errand, const Filter& filter, RunOptions options) try {
  Errand& asked = options.errand.value();
  asked.choose = [&](Session& session, Plan& plan) {
    refuse_what_cannot_follow(plan);
    commit_every_ = commit_interval(session, true);
    roster_.choose(errand.assignment, session, plan);
  };
  asked.began = [this] {
    has_begun_ = true;
    roster_.wake();
  };
  asked.finished = [&](const DatasetResult& result) {
    if (!stop_.cancelled()) roster_.finish(errand.assignment, result, poll_every());
  };
  const auto session = sessions_.open(Sessions::Use::run, stop_);
  const auto result = run_pipeline(*session, filter, options);
  for (const DatasetResult& one : result->datasets) asked.finished(one);
  errand.run = to_json(*result);
  errand.error = result->error;
  errand.moved_rows = moved_rows(*result);
  roster_.note_positions(errand.assignment, *session);
} catch (const Refusal&) {
  errand.refusal = std::current_exception();
} catch (...) {
  errand.error = current_error();
  log_error(manifest().name + ": " + errand.error->what());
  errand.run = to_json(RunResult{.pipeline = manifest().name, .error = errand.error});
}

void Follower::conclude(const RunningErrand& errand, const RunOptions& first, const Report& report) {
  if (errand.refusal) std::rethrow_exception(errand.refusal);
  if (stop_.cancelled()) {
    if (errand.moved_rows) report(errand.run);
    return;
  }
  if (errand.assignment.is_asked_for) {
    add_part(answer_, errand.run);
    if (errand.assignment.polls || errand.error)
      presence_.answer(std::exchange(request_, std::nullopt).value().id, std::exchange(answer_, nullptr));
    if (update_status()) report(errand.run);
    return;
  }
  (errand.assignment.polls ? poll_failed_ : members_failed_) = errand.error.has_value();
  if (!errand.assignment.polls && errand.error) {
    finds_new_ = true;
    search_due_ = Clock::now() + poll_every();
  }
  const bool status_changed = update_status();
  if (status_changed && errand.assignment.polls && poll_record_due_ != errand.start + record_every)
    poll_record_due_ = errand.start;
  if (errand.moved_rows || status_changed || errand.is_first) report(errand.run);
  if (!errand.is_first) return;
  has_started_ = !errand.error;
  const bool cannot_start =
      errand.error ? errand.error->status() != WEIR_RETRY : first.reload && errand.run.at("status") != "ok";
  if (cannot_start) stop_.cancel(cancelled_error());
}

bool Follower::update_status() {
  const bool ok = !poll_failed_ && !members_failed_ && !roster_.has_failures() &&
                  std::ranges::none_of(std::views::values(streams_),
                                       [](const Stream& one) { return one.error().has_value(); });
  return ok_.exchange(ok) != ok;
}

void Follower::report_streams(const Report& report, bool is_last) {
  std::optional<Error> error;
  for (const Stream& stream : std::views::values(streams_)) {
    if (!error) error = stream.error();
  }
  const auto run = stream_report_.take(error, poll_every(), is_last);
  if (!is_last && std::exchange(streams_failed_, error.has_value()) != error.has_value()) update_status();
  if (run) report(*run);
}

Json Follower::progress() const {
  Json progress{{"pipeline", manifest().name},
                {"status", "running"},
                {"ok", ok()},
                {"rows_per_second", presence_.rows_per_second()},
                {"lag", Json::array()},
                {"datasets", roster_.datasets_json()}};
  for (const auto& [source, watch] : watches_) {
    Json lag = watch.log_sizes();
    if (!lag.contains("bytes")) continue;
    if (!source.empty()) lag["source"] = source;
    lag["seconds"] = roster_.seconds_behind(source);
    progress["lag"].push_back(std::move(lag));
  }
  return progress;
}

}  // namespace weir::core
