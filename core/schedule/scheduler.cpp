#include "core/schedule/scheduler.hpp"

#include <weir/text.hpp>

#include <set>

#include "core/support/names.hpp"

namespace weir::core {
namespace {

bool comes_after(const ScheduledPipeline& scheduled, const std::string& name) {
  return std::ranges::count(scheduled.schedule.after, name) > 0;
}

// When the last of those before it succeeded, if all have since it last started.
std::optional<int64_t> triggered_at(const ScheduledPipelines& pipelines, const ScheduledPipeline& scheduled) {
  std::optional<int64_t> time;
  for (const auto& name : scheduled.schedule.after) {
    const auto success = pipelines.contains(name) ? pipelines.at(name).last_success : std::nullopt;
    if (success <= scheduled.last_start) return std::nullopt;
    time = std::max({time, success, scheduled.schedule.start});
  }
  return time;
}

bool has_cycle(const ScheduledPipelines& pipelines, std::vector<std::string>& path,
               std::set<std::string>& seen) {
  for (const auto& name : pipelines.at(path.back()).schedule.after) {
    path.push_back(name);
    if (name == path.front() ||
        (pipelines.contains(name) && seen.insert(name).second && has_cycle(pipelines, path, seen)))
      return true;
    path.pop_back();
  }
  return false;
}

}  // namespace

std::optional<int64_t> due_at(const ScheduledPipelines& pipelines, const std::string& name) {
  const ScheduledPipeline& scheduled = pipelines.at(name);
  if (!scheduled.usable || scheduled.schedule.continuous) return std::nullopt;
  const auto timed = scheduled.last_start ? scheduled.schedule.next_after(*scheduled.last_start)
                                          : scheduled.schedule.first(scheduled.known_since);
  const auto triggered = triggered_at(pipelines, scheduled);
  return timed && triggered ? std::min(timed, triggered) : std::max(timed, triggered);
}

bool is_free(const ScheduledPipelines& pipelines, const std::string& name) {
  const ScheduledPipeline& own = pipelines.at(name);
  return std::ranges::none_of(pipelines, [&](const auto& entry) {
    const auto& [other_name, other] = entry;
    return other.busy && (other_name == name || (!own.lock.empty() && own.lock == other.lock) ||
                          comes_after(own, other_name) || comes_after(other, name));
  });
}

std::optional<std::string> next_to_run(const ScheduledPipelines& pipelines, int64_t now) {
  std::multimap<int64_t, std::string> waiting;
  for (const auto& [name, scheduled] : pipelines) {
    const auto time = scheduled.busy ? std::nullopt : due_at(pipelines, name);
    // A workflow is finished before it starts again.
    if (time && *time <= now) waiting.emplace(triggered_at(pipelines, scheduled) ? INT64_MIN : *time, name);
  }
  // One that waits for others to end is not overtaken by them, or it might wait for ever.
  ScheduledPipelines claimed = waiting.empty() ? ScheduledPipelines() : pipelines;
  for (const auto& [time, name] : waiting) {
    if (is_free(claimed, name)) return name;
    claimed.at(name).busy = true;
  }
  return std::nullopt;
}

std::string order_fault_of(const ScheduledPipelines& pipelines, const std::string& name, bool complete) {
  std::vector<std::string> path{name};
  std::set<std::string> seen;
  if (has_cycle(pipelines, path, seen)) return "schedule.after: a cycle: " + join(path, " after ");
  const auto known = names_of(pipelines, [](const auto& entry) { return entry.first; });
  for (const auto& earlier : pipelines.at(name).schedule.after) {
    if (complete && !pipelines.contains(earlier))
      return "schedule.after: no pipeline here is named " + shown(earlier) + suggestion(earlier, known);
    if (pipelines.contains(earlier) && pipelines.at(earlier).schedule.continuous)
      return "schedule.after: " + shown(earlier) + " is continuous, so it never ends; use 'every' or 'cron'";
  }
  return "";
}

}  // namespace weir::core
