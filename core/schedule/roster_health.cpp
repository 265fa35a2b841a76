// What the roster tells of its datasets.
#include "core/schedule/roster.hpp"

#include <ranges>

namespace weir::core {

std::map<std::string, std::string> Roster::groups() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::string> groups;
  for (const Entry& entry : std::views::values(entries_)) {
    if (entry.place != Place::polled) groups[entry.group] = entry.source;
  }
  return groups;
}

bool Roster::has_failures() const {
  const std::scoped_lock lock(mutex_);
  return any([](const Entry& entry) { return entry.failing.has_value() && !entry.is_guest; });
}

int64_t Roster::current_at(const Entry& entry) const {
  return entry.goes_with_stream() ? current_at_.at(entry.group) : entry.current_at;
}

std::vector<News> Roster::take_news(bool all) {
  const std::scoped_lock lock(mutex_);
  const auto has_news = [&](const Entry& entry) {
    return entry.news.rows_read > 0 || entry.news.counts.deleted > 0 ||
           (all && entry.goes_with_stream() && !failing_groups_.contains(entry.group));
  };
  std::vector<News> news;
  if (!any(has_news)) return news;
  for (auto& [scope, entry] : entries_) {
    const bool is_failing = entry.failing.has_value() && !entry.is_guest;
    if (!has_news(entry) && !is_failing) continue;
    news.push_back({entry.name, entry.source, std::exchange(entry.news, {}), current_at(entry)});
    if (is_failing) news.back().error = entry.failing;
  }
  return news;
}

const char* Roster::phase_of(const Entry& entry) const {
  const bool is_stuck = entry.place == Place::streamed && failing_groups_.contains(entry.group);
  return is_stuck || entry.failing.has_value() ? "failed" : phase_name(entry.phase);
}

StreamHealth Roster::health() const {
  const std::scoped_lock lock(mutex_);
  StreamHealth health;
  for (const auto& [scope, entry] : entries_) {
    if (entry.goes_with_stream() && !failing_groups_.contains(entry.group)) {
      if (!health.current_at.contains(entry.group)) health.current_at[entry.group] = current_at(entry);
    } else if (entry.place != Place::polled) {
      health.apart[scope] = phase_of(entry);
    } else if (!entry.former_group.empty() || !entry.group.empty()) {
      health.apart[scope] = entry.failing && !entry.group.empty() ? "failed" : "";
    }
  }
  return health;
}

Json Roster::datasets_json() const {
  const std::scoped_lock lock(mutex_);
  Json datasets = Json::array();
  for (const auto& [scope, entry] : entries_) {
    if (entry.place == Place::polled && (entry.failing ? entry.group.empty() : entry.current_at == 0))
      continue;
    Json one = dataset_entry(entry.name, entry.source);
    one["phase"] =
        entry.place == Place::polled && !entry.failing ? phase_name(Phase::current) : phase_of(entry);
    one["status"] = one.at("phase") == "failed" ? "failed" : "ok";
    if (current_at(entry) != 0) one["lag_seconds"] = seconds_between(current_at(entry), now_micros());
    datasets.push_back(std::move(one));
  }
  return datasets;
}

double Roster::seconds_behind(const std::string& source) const {
  const std::scoped_lock lock(mutex_);
  const int64_t now = now_micros();
  int64_t least = now;
  for (const Entry& entry : std::views::values(entries_)) {
    if (entry.source == source && !entry.group.empty() && current_at(entry) != 0)
      least = std::min(least, current_at(entry));
  }
  return seconds_between(least, now);
}

int64_t Roster::streamed_rows() const {
  const std::scoped_lock lock(mutex_);
  return streamed_rows_;
}

}  // namespace weir::core
