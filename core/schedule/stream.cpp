#include "core/schedule/stream.hpp"

#include "core/engine/count_check.hpp"
#include "core/engine/run_record.hpp"
#include "core/support/log.hpp"

namespace weir::core {

using std::chrono::milliseconds;

Stream::Stream(std::string group, std::string source, Sessions& sessions, Roster& roster,
               const Cancellation& stop)
    : group_(std::move(group)),
      source_(std::move(source)),
      sessions_(sessions),
      roster_(roster),
      stop_(stop),
      thread_([this] { run(); }) {}

void Stream::run() {
  while (!stop_.cancelled()) {
    try {
      if (!read_once()) sleep_unless_stopped(stop_.token(), milliseconds(100));
    } catch (...) {
      if (!stop_.cancelled()) start_afresh(current_error());
    }
  }
  plans_.clear();
  session_.reset();
}

void Stream::set_error(const std::optional<Error>& error) {
  error_.set(error);
  roster_.note_stream_failure(group_, error.has_value());
}

void Stream::start_afresh(const Error& error) {
  plans_.clear();
  session_.reset();
  ++failures_;
  if (error.status() != WEIR_RETRY || failures_ >= sessions_.manifest().limits.attempts) {
    log_error(label_ + ": " + error.what());
    set_error(error);
  } else {
    log(WEIR_LOG_WARNING, label_ + ": connecting again, since " + error.what());
  }
  const milliseconds pause = std::min(milliseconds(100 << std::min(failures_, 7)), milliseconds(10'000));
  sleep_unless_stopped(stop_.token(), std::max(pause, error.retry_after()));
}

bool Stream::read_once() {
  began_ = Clock::now();
  auto [members, unplanned] = roster_.take_members(group_);
  std::erase_if(plans_, [&](const auto& plan) {
    return !members.contains(plan.first) || unplanned.contains(plan.first);
  });
  std::erase_if(members, [&](const std::string& name) { return plans_.contains(name); });
  if (!members.empty() || !plans_.empty()) plan(members);
  const int64_t now = now_micros();
  leave_long_counts_to_errands(now);
  if (plans_.empty()) {
    session_.reset();
    set_error(std::nullopt);
    return false;
  }
  read(now);
  return true;
}

void Stream::plan(const std::set<std::string>& names) {
  if (session_) {
    session_->restart_timeout();
    session_->refresh_states();
  } else {
    session_ = sessions_.open(Sessions::Use::stream, stop_);
  }
  Filter filter{.exactly = names};
  if (!source_.empty()) filter.sources = {source_};
  // Even with no member to plan, it must learn of new datasets, whose changes the source has to keep.
  filter.exactly.insert("");
  Plan made = make_plan(*session_, filter);
  selected_ = std::move(made.selected);
  for (DatasetPlan& plan : made.datasets) {
    try {
      if (plan.error) throw Error(*plan.error);
      if (group_id(plan.group(), source_) == group_ && plan.loads_alone() && !needs_load(*session_, plan))
        plans_.emplace(std::string(plan.name), std::move(plan));
    } catch (const Error& error) {
      // Any other is the dataset's own, and its errand reports it.
      if (error.status() == WEIR_RETRY || error.status() == WEIR_CANCELLED) throw;
    }
  }
  for (const std::string& name : names) {
    if (!plans_.contains(name)) hand_back(name, false);
  }
}

// All members wait while rows are counted in the stream.
void Stream::leave_long_counts_to_errands(int64_t now) {
  constexpr int64_t most_rows = 10'000'000;
  std::multimap<int64_t, std::string> due;
  for (const auto& [name, plan] : plans_) {
    const auto at = next_count(sessions_.manifest(), plan, session_->state_of(name, source_), now);
    if (counts_ && at && *at <= now) due.emplace(std::max<int64_t>(0, plan.dataset.estimated_rows), name);
  }
  // One whose errand could not count it must not be sent back at once.
  if (std::ranges::any_of(due, [&](const auto& one) { return sent_to_count_.contains(one.second); }))
    counts_ = false;
  std::erase_if(sent_to_count_, [&](const std::string& name) { return plans_.contains(name); });
  int64_t total = 0;
  for (const auto& [rows, name] : due) {
    total += rows;
    if (total <= most_rows || !counts_) continue;
    sent_to_count_.insert(name);
    hand_back(name, true);
  }
}

void Stream::read(int64_t now) {
  std::deque<DatasetResult> results;
  std::deque<Peers> peers;
  std::vector<Member> members;
  for (const auto& [name, plan] : plans_) {
    results.emplace_back().plan = &plan;
    members.push_back({&results.back(), &peers.emplace_back(Peers{{&plan}})});
  }
  const Following following{
      .loading = [this] { return roster_.loading(group_); },
      .must_stop = [this] { return roster_.must_stop(group_, Clock::now() >= joins_from_.load()); },
      .take_positions = [this] { return roster_.take_positions(group_); },
      .committed = std::bind_front(&Stream::note_commit, this)};
  const RunOptions options{
      .now = now, .run_id = new_run_id(), .locks = sessions_.locks(), .follows = true, .counts = counts_};
  joins_from_ = Clock::time_point::max();
  try {
    // A read that counts rows ends, so the next one must not, or it might never follow.
    counts_ = !read_group(*session_, selected_, options, members, &following);
  } catch (const MemberFailure& failure) {
    if (failure.status() == WEIR_RETRY || failure.status() == WEIR_CANCELLED) throw;
    go_on_without(failure);
    return;
  }
  for (const DatasetResult& result : results) {
    if (result.read.stale) plans_.erase(std::string(result.plan->name));
  }
}

void Stream::note_commit(const std::vector<DatasetResult*>& members, int64_t as_of, bool caught_up) {
  std::vector<News> news;
  for (DatasetResult* member : members) news.push_back({member->plan->name, source_, member->take_totals()});
  roster_.note_commit(group_, news, as_of, caught_up);
  if (!caught_up) return;
  failures_ = 0;
  set_error(std::nullopt);
  // Each join starts a new read, so those that are ready at about the same time join together.
  const auto now = Clock::now();
  joins_from_ = now + std::min<Clock::duration>((now - began_) * 4, std::chrono::seconds(30));
}

// An errand reads them on their own, and so finds out whose failure it is.
void Stream::go_on_without(const MemberFailure& failure) {
  std::vector<std::string> names;
  if (failure.suspect != nullptr) names.push_back(failure.suspect->plan->name);
  for (const DatasetResult* member : failure.writing) names.push_back(member->plan->name);
  if (names.empty()) throw Error(failure);
  for (const std::string& name : names) {
    log(WEIR_LOG_INFO,
        plans_.at(name).log_label + ": the other datasets go on without it for now: " + failure.what());
    hand_back(name, true);
  }
  // The source is opened anew, and knows nothing of what it has described.
  plans_.clear();
}

void Stream::hand_back(const std::string& name, bool is_behind) {
  roster_.hand_back(scope_name(name, source_), is_behind);
  plans_.erase(name);
}

}  // namespace weir::core
