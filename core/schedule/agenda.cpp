#include "core/schedule/agenda.hpp"

#include <weir/text.hpp>

#include <set>

#include "core/support/names.hpp"

namespace weir::core {
namespace {

bool comes_after(const Booking& booking, const std::string& name) {
  return std::ranges::count(booking.schedule.after, name) > 0;
}

// When the last of those before it succeeded, if all have since it last started.
std::optional<int64_t> triggered_at(const Agenda& agenda, const Booking& booking) {
  std::optional<int64_t> time;
  for (const auto& name : booking.schedule.after) {
    const auto success = agenda.contains(name) ? agenda.at(name).last_success : std::nullopt;
    if (success <= booking.last_start) return std::nullopt;
    time = std::max({time, success, booking.schedule.start});
  }
  return time;
}

bool leads_back(const Agenda& agenda, std::vector<std::string>& path, std::set<std::string>& seen) {
  for (const auto& name : agenda.at(path.back()).schedule.after) {
    path.push_back(name);
    if (name == path.front() ||
        (agenda.contains(name) && seen.insert(name).second && leads_back(agenda, path, seen)))
      return true;
    path.pop_back();
  }
  return false;
}

}  // namespace

std::optional<int64_t> due_at(const Agenda& agenda, const std::string& name) {
  const Booking& booking = agenda.at(name);
  if (!booking.usable) return std::nullopt;
  const auto timed = booking.last_start ? booking.schedule.next_after(*booking.last_start)
                                        : booking.schedule.first(booking.known_since);
  const auto triggered = triggered_at(agenda, booking);
  return timed && triggered ? std::min(timed, triggered) : std::max(timed, triggered);
}

bool is_free(const Agenda& agenda, const std::string& name) {
  const Booking& own = agenda.at(name);
  return std::ranges::none_of(agenda, [&](const auto& entry) {
    const auto& [other_name, other] = entry;
    return other.busy && (other_name == name || (!own.lock.empty() && own.lock == other.lock) ||
                          comes_after(own, other_name) || comes_after(other, name));
  });
}

std::optional<std::string> next_to_run(const Agenda& agenda, int64_t now) {
  std::multimap<int64_t, std::string> waiting;
  for (const auto& [name, booking] : agenda) {
    const auto time = booking.busy ? std::nullopt : due_at(agenda, name);
    // A workflow is finished before it starts again.
    if (time && *time <= now) waiting.emplace(triggered_at(agenda, booking) ? INT64_MIN : *time, name);
  }
  // One that waits for others to end is not overtaken by them, or it might wait for ever.
  Agenda claimed = waiting.empty() ? Agenda() : agenda;
  for (const auto& [time, name] : waiting) {
    if (is_free(claimed, name)) return name;
    claimed.at(name).busy = true;
  }
  return std::nullopt;
}

std::string fault_in_order(const Agenda& agenda, const std::string& name, bool complete) {
  std::vector<std::string> path{name};
  std::set<std::string> seen;
  if (leads_back(agenda, path, seen)) return "schedule.after: a cycle: " + join(path, " after ");
  std::vector<std::string> known;
  for (const auto& entry : agenda) known.push_back(entry.first);
  for (const auto& earlier : agenda.at(name).schedule.after) {
    if (complete && !agenda.contains(earlier))
      return "schedule.after: no pipeline here is named " + shown(earlier) + suggestion(earlier, known);
  }
  return "";
}

}  // namespace weir::core
