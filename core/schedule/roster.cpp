#include "core/schedule/roster.hpp"

#include <ranges>

namespace weir::core {
namespace {

// The stream reads the log again from where a member that joins it stands, and all others wait for that. So a
// member whose errand took longer first catches up beside it.
constexpr double most_seconds_behind = 2;

// Such a reload needs all of the table's datasets, whether or not their time has come.
std::set<Table> shared_tables_to_reload(Session& session, const Plan& plan) {
  std::set<Table> tables;
  for (const DatasetPlan& dataset : plan.datasets) {
    if (!dataset.shared) continue;
    const DatasetState state = session.state_of(dataset.name, dataset.source->name);
    if (dataset.is_stale() || !state.turn.empty() || (dataset.follows_deletes() && !state.backfill.empty()))
      tables.insert(dataset.main.table);
  }
  for (const DatasetPlan& dataset : plan.datasets) {
    if (dataset.error) tables.erase(dataset.main.table);
  }
  return tables;
}

}  // namespace

void Roster::wait(const std::stop_token& stop, Clock::time_point until) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, until, [&] { return std::exchange(is_woken_, false); });
}

void Roster::wake() {
  const std::scoped_lock lock(mutex_);
  is_woken_ = true;
  changed_.notify_all();
}

bool Roster::any(const std::function<bool(const Entry&)>& test) const {
  return std::ranges::any_of(std::views::values(entries_), test);
}

Assignment Roster::assign(const std::function<bool(const Entry&)>& is_wanted) {
  Assignment errand{.id = ++last_errand_};
  for (auto& [scope, entry] : entries_) {
    if (entry.errand != 0 || !is_wanted(entry)) continue;
    entry.errand = errand.id;
    if (entry.place != Place::polled) entry.place = Place::on_errand;
  }
  // A dataset is planned for all its sources, since they must be alike.
  for (const Entry& entry : std::views::values(entries_)) errand.except.insert(entry.name);
  for (const Entry& entry : std::views::values(entries_)) {
    if (entry.errand == errand.id) errand.except.erase(entry.name);
  }
  return errand;
}

std::optional<Assignment> Roster::assign_poll(bool looks_at_all, bool is_beside_poll) {
  const std::scoped_lock lock(mutex_);
  const int64_t now = now_micros();
  const auto is_polled = [](const Entry& entry) { return entry.place == Place::polled; };
  const auto is_due = [&](const Entry& entry) {
    return is_polled(entry) && entry.errand == 0 && (looks_at_all || entry.read_due.value_or(0) <= now);
  };
  // Without a stream nothing watches the source, so it takes a poll to find new datasets.
  if (!any(is_due) && (is_beside_poll || any(std::not_fn(is_polled)))) return std::nullopt;
  Assignment errand = assign(is_polled);
  errand.polls = true;
  errand.has_timed = any([&](const Entry& entry) {
    return entry.errand == errand.id && entry.read_due && *entry.read_due <= errand.started_at;
  });
  return errand;
}

std::optional<Assignment> Roster::assign_members(bool catches_up, bool finds_new) {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  const auto is_due = [&](const Entry& entry) {
    return entry.place == Place::waiting && !entry.is_reserved && entry.is_behind == catches_up &&
           entry.due <= now && !log_owners_.contains(entry.group);
  };
  if (!finds_new && !any(is_due)) return std::nullopt;
  Assignment errand = assign(is_due);
  errand.loads = !catches_up;
  errand.catches_up = catches_up;
  return errand;
}

std::optional<Assignment> Roster::assign_request(const Filter& filter, bool of_members) {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry*> wanted;
  bool names_polled = false;
  for (auto& [scope, entry] : entries_) {
    const bool is_named = filter.has(entry.known_as) &&
                          (filter.exactly.empty() || filter.exactly.contains(entry.name)) &&
                          (filter.sources.empty() || std::ranges::count(filter.sources, entry.source) > 0);
    const bool is_polled = entry.place == Place::polled;
    names_polled = names_polled || (is_named && is_polled);
    // Polled datasets may share a table or a position, so one errand has them all.
    if (of_members ? is_named && !is_polled : is_polled) wanted.push_back(&entry);
  }
  if (!of_members && !names_polled) wanted.clear();
  if (std::ranges::any_of(wanted, &Entry::errand)) return std::nullopt;
  for (Entry* entry : wanted) entry->is_reserved = true;
  const auto is_in_use = [&](const Entry* entry) {
    return entry->place == Place::streamed || log_owners_.contains(entry->group);
  };
  if (std::ranges::any_of(wanted, is_in_use)) return std::nullopt;
  Assignment errand = assign(&Entry::is_reserved);
  for (Entry& entry : std::views::values(entries_)) entry.is_reserved = false;
  errand.polls = !of_members;
  errand.reads_all = errand.loads = errand.catches_up = errand.is_asked_for = true;
  return errand;
}

bool Roster::take_polled(const Assignment& errand, Entry& entry, const DatasetPlan& plan,
                         const DatasetState& state) {
  entry.place = Place::polled;
  entry.former_group = plan.group().empty() ? group_id(state.group, entry.source) : "";
  if (!errand.polls) entry.errand = 0;
  // One that has no position to go on from is read whole, so only when its time has come.
  const bool is_timed = plan.settings.schedule ? plan.group().empty()
                                               : plan.fingerprint.is_null() && state.fingerprint.is_null();
  if (!is_timed || plan.error || !state.loaded || state.pending != Pending::nothing) entry.read_due.reset();
  return errand.polls && (errand.reads_all || entry.read_due.value_or(0) <= errand.started_at);
}

std::optional<int64_t> Roster::next_read(const DatasetResult& result, int64_t started_at) const {
  constexpr int64_t minute = 60 * micros_per_second;
  const DatasetPlan& plan = *result.plan;
  const auto& own = plan.settings.schedule;
  if (plan.error || !plan.group().empty() || (!own && !plan.fingerprint.is_null())) return std::nullopt;
  const int64_t next = own.value_or(manifest_.schedule)
                           .next_after(started_at)
                           .value_or(started_at + Schedule::default_period.count());
  if (result.error) return std::min(next, started_at + minute);
  // It would be streamed if the log could carry it. So it is read often, though for little of the source's time.
  const bool is_left_out_of_log =
      plan.is_listed_in_group && !plan.whole_feed() && plan.settings.write != Write::append;
  if (own || !manifest_.schedule.is_default || !is_left_out_of_log) return next;
  return std::min(
      next, started_at + std::max(minute / 6, static_cast<int64_t>(result.seconds * 20 * micros_per_second)));
}

bool Roster::take_member(const Assignment& errand, Entry& entry, const DatasetPlan& plan,
                         const DatasetState& state) {
  if (!plan.error || entry.group.empty())
    entry.group = group_id(plan.error ? state.group : plan.group(), entry.source);
  entry.current_at = std::max(entry.current_at, state.as_of);
  // Any other failure may still be there until the errand has shown otherwise.
  if (std::exchange(entry.has_no_plan, plan.error.has_value()) && !plan.error) entry.failing.reset();
  const bool has_position = plan.reads_on(state) && !errand.reloads && state.mending == Mending::no;
  if (!has_position) {
    entry.phase = state.loaded ? Phase::backfilling : Phase::loading;
  } else if (errand.catches_up || entry.place != Place::on_errand) {
    entry.phase = Phase::catching_up;
  }
  if (entry.place == Place::on_errand || errand.is_asked_for || (!has_position && errand.loads)) {
    entry.place = Place::on_errand;
    return true;
  }
  entry.place = has_position ? Place::ready : Place::waiting;
  entry.failing.reset();
  entry.errand = 0;
  return false;
}

void Roster::choose(Assignment errand, Session& session, Plan& plan) {
  const std::scoped_lock lock(mutex_);
  // Polled members are read last, and must not wait for the loads of the others.
  if (errand.polls && !errand.reloads && !errand.is_asked_for &&
      std::ranges::any_of(plan.selected, &SelectedDataset::needs_whole_runs))
    errand.loads = false;
  const std::set<Table> reloading = shared_tables_to_reload(session, plan);
  std::set<std::string> planned;
  std::erase_if(plan.datasets, [&](DatasetPlan& dataset) {
    planned.insert(dataset.scope());
    Entry& entry = entries_.try_emplace(dataset.scope(), Entry{.errand = errand.id}).first->second;
    if (entry.errand != errand.id) {
      // The other part of a request sees to those that are polled.
      if (entry.place == Place::polled) return true;
      dataset.error = retry_error("the follower has just begun to load it; run again once that is done");
      return !errand.is_asked_for;
    }
    entry.known_as = dataset.known_as;
    entry.name = dataset.name;
    entry.source = dataset.source->name;
    entry.is_guest = errand.is_asked_for && !(filter_.has(dataset.known_as) && filter_.has(*dataset.source));
    const DatasetState state = session.state_of(dataset.name, dataset.source->name);
    const bool is_in_stream =
        plan.groups_can_stream &&
        (dataset.error ? !entry.group.empty() || !state.group.empty() : dataset.loads_alone());
    const std::string group =
        is_in_stream ? group_id(dataset.error ? state.group : dataset.group(), entry.source) : "";
    if (!is_in_stream || dataset.needs_whole_runs) {
      keep_log_for(entry, group, dataset, state);
      if (reloading.contains(dataset.main.table)) entry.read_due.reset();
      return !take_polled(errand, entry, dataset, state);
    }
    if (!log_owners_.contains(group)) return !take_member(errand, entry, dataset, state);
    entry.group = group;
    entry.errand = 0;
    entry.place = Place::waiting;
    dataset.error = retry_error("the follower is about to load it; run again once that is done");
    return !errand.is_asked_for;
  });
  std::erase_if(entries_, [&](const auto& named) {
    const bool is_gone =
        named.second.errand == errand.id && !errand.is_asked_for && !planned.contains(named.first);
    if (is_gone) restarts_.insert(named.second.group);
    return is_gone;
  });
  stop_streaming(plan);
  claim_logs(errand, plan);
}

void Roster::set_back(Entry& entry, Clock::duration pause) {
  entry.due = Clock::now() + std::min<Clock::duration>(pause * (1U << std::min(entry.setbacks++, 12)),
                                                       std::chrono::minutes(1));
  entry.place = Place::waiting;
}

void Roster::finish(const Assignment& errand, const DatasetResult& result, Clock::duration pause) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(result.plan->scope());
  if (found == entries_.end() || found->second.errand != errand.id) return;
  Entry& entry = found->second;
  if (result.error && (!entry.failing || std::string_view(entry.failing->what()) != result.error->what()))
    entry.fails_anew = true;
  entry.failing = result.error;
  if (!result.error && !entry.former_group.empty()) restarts_.insert(std::exchange(entry.former_group, ""));
  if (entry.place == Place::polled) {
    entry.read_due = next_read(result, errand.started_at);
    if (!result.error) entry.current_at = errand.started_at;
    // Those that share a table or a position are polled together, so they stay until the errand is over.
    if (!result.plan->shared && result.plan->group().empty() && entry.group.empty() && !result.plan->error)
      entry.errand = 0;
    return;
  }
  entry.errand = 0;
  entry.has_moved = entry.has_moved || result.has_committed || result.in_doubt;
  if (entry.is_guest) {
    restarts_.insert(entry.group);
    entry.place = Place::waiting;
    entry.due = Clock::time_point::max();
  } else if (result.error) {
    // From then on the stream keeps the log for it by its stored position.
    if (entry.has_moved) restarts_.insert(entry.group);
    entry.is_behind = true;
    set_back(entry, pause);
  } else {
    // Where catching up gains little, the stream is no quicker, and waiting longer would not help.
    const bool gains = errand.loads || entry.last_catch_up == 0 || result.seconds < entry.last_catch_up / 2;
    entry.last_catch_up = errand.loads ? 0 : result.seconds;
    entry.is_behind = result.seconds > most_seconds_behind && gains && !errand.is_asked_for &&
                      !result.mends && any([&](const Entry& other) { return other.goes_with_stream(); });
    entry.place = entry.is_behind ? Place::waiting : Place::ready;
    entry.phase = Phase::catching_up;
    entry.current_at =
        now_micros() - (result.mends ? 0 : static_cast<int64_t>(result.seconds * micros_per_second));
  }
  is_woken_ = true;
  changed_.notify_all();
}

void Roster::release(const Assignment& errand, const std::optional<Error>& failure, Clock::duration pause) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& named) {
    const bool leaves = named.second.is_guest && named.second.errand == errand.id && !named.second.has_moved;
    if (leaves && named.second.place == Place::polled) restarts_.insert(named.second.group);
    return leaves;
  });
  for (Entry& entry : std::views::values(entries_)) {
    if (entry.errand != errand.id) continue;
    entry.errand = 0;
    if (entry.place != Place::polled) set_back(entry, pause);
    if (entry.place != Place::polled || entry.group.empty()) continue;
    if (failure) entry.failing = failure;
    // The stream's next read finds out whether the log is still of use to it.
    if (entry.has_moved || entry.fails_anew) restarts_.insert(entry.group);
    entry.has_moved = entry.fails_anew = false;
  }
  std::erase_if(log_owners_, [&](const auto& owner) { return owner.second == errand.id; });
}

}  // namespace weir::core
