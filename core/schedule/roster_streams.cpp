// The part of the roster that streams use.
#include "core/schedule/roster.hpp"

#include <ranges>

namespace weir::core {

void Roster::leave_stream(Entry& entry) {
  entry.current_at = current_at(entry);
  entry.place = Place::waiting;
  is_woken_ = true;
  changed_.notify_all();
}

std::pair<std::set<std::string>, std::set<std::string>> Roster::take_members(const std::string& group) {
  const std::scoped_lock lock(mutex_);
  restarts_.erase(group);
  positions_.erase(group);
  std::erase_if(entries_, [&](const auto& named) {
    return named.second.is_guest && named.second.errand == 0 && named.second.group == group;
  });
  std::pair<std::set<std::string>, std::set<std::string>> members;
  for (auto& [scope, entry] : entries_) {
    if (entry.group != group) continue;
    // This read may find its position broken, and so keep nothing for the load that will follow.
    if (entry.place == Place::polled) entry.has_moved = entry.errand != 0;
    if (entry.is_reserved) {
      if (entry.place == Place::streamed) leave_stream(entry);
      continue;
    }
    if (std::exchange(entry.is_doubted, false) || entry.place == Place::ready)
      members.second.insert(entry.name);
    if (entry.place == Place::ready) entry.place = Place::streamed;
    if (entry.place == Place::streamed) members.first.insert(entry.name);
    if (entry.place == Place::streamed || (entry.place == Place::waiting && entry.failing.has_value()))
      entry.has_moved = false;
  }
  return members;
}

void Roster::hand_back(const std::string& scope, bool is_behind) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(scope);
  if (found == entries_.end() || found->second.place != Place::streamed) return;
  Entry& entry = found->second;
  leave_stream(entry);
  entry.is_behind = is_behind;
  entry.phase = is_behind ? Phase::catching_up : Phase::backfilling;
  // Only one that keeps coming back without having caught up is made to wait.
  set_back(entry, entry.setbacks < 3 ? Clock::duration() : std::chrono::milliseconds(100));
}

bool Roster::must_stop(const std::string& group, bool may_join) const {
  const std::scoped_lock lock(mutex_);
  return restarts_.contains(group) || any([&](const Entry& entry) {
           if (entry.place == Place::ready) return may_join && !entry.is_reserved && entry.group == group;
           return entry.place == Place::streamed && (entry.is_reserved || entry.is_doubted) &&
                  entry.group == group;
         });
}

std::set<std::string> Roster::loading(const std::string& group) const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> scopes;
  for (const auto& [scope, entry] : entries_) {
    if (entry.place != Place::streamed && entry.group == group) scopes.insert(scope);
  }
  return scopes;
}

std::optional<std::map<std::string, std::string>> Roster::take_positions(const std::string& group) {
  const std::scoped_lock lock(mutex_);
  const auto is_unknown = [&](const Entry& entry) {
    return (entry.place == Place::on_errand || entry.place == Place::ready || entry.has_moved) &&
           entry.group == group;
  };
  if (restarts_.contains(group) || any(is_unknown)) return std::nullopt;
  return std::exchange(positions_[group], {});
}

void Roster::note_stream_failure(const std::string& group, bool is_failing) {
  const std::scoped_lock lock(mutex_);
  if (is_failing ? !failing_groups_.insert(group).second : failing_groups_.erase(group) == 0) return;
  is_woken_ = true;
  changed_.notify_all();
}

void Roster::note_commit(const std::string& group, const std::vector<News>& news, int64_t as_of,
                         bool caught_up) {
  const std::scoped_lock lock(mutex_);
  current_at_[group] = std::max(current_at_[group], as_of);
  for (const News& one : news) {
    const auto found = entries_.find(scope_name(one.name, one.source));
    if (found == entries_.end() || found->second.place != Place::streamed) continue;
    Entry& entry = found->second;
    entry.news.counts += one.totals.counts;
    entry.news.rejected += one.totals.rejected;
    entry.news.rows_read += one.totals.rows_read;
    entry.news.bytes_read += one.totals.bytes_read;
    streamed_rows_ += one.totals.rows_read;
    entry.current_at = std::max(entry.current_at, as_of);
    if (!caught_up) continue;
    entry.phase = Phase::current;
    entry.setbacks = 0;
    entry.last_catch_up = 0;
  }
}

std::set<std::string> Roster::streamed_scopes(const std::string& source) const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> scopes;
  for (const auto& [scope, entry] : entries_) {
    if (entry.goes_with_stream() && entry.source == source) scopes.insert(scope);
  }
  return scopes;
}

void Roster::doubt(const std::string& scope) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = entries_.find(scope); found != entries_.end()) found->second.is_doubted = true;
}

}  // namespace weir::core
