#include "core/manifest/schedule.hpp"

#include <weir/values.hpp>

#include <format>

#include "core/support/local_time.hpp"

namespace weir::core {

std::optional<int64_t> Schedule::next_after(int64_t last_start) const {
  if (cron) return cron->next_after(start ? std::max(last_start, *start - 1) : last_start, zone);
  if (!every) return std::nullopt;
  if (start && last_start < *start) return start;
  const int64_t period = every->count();
  const int64_t origin = start.value_or(last_start);
  if (period % micros_per_day != 0) return origin + ((((last_start - origin) / period) + 1) * period);
  // Whole days keep their time of day when the clocks change.
  for (int64_t count = (last_start - origin) / period;; ++count) {
    const int64_t time = from_wall_clock(to_wall_clock(origin, zone) + (count * period), zone);
    if (time > last_start) return time;
  }
}

std::optional<int64_t> Schedule::first(int64_t known_since) const {
  if (cron || !every) return next_after(known_since);
  return std::max(known_since, start.value_or(known_since));
}

Schedule read_schedule(const Node* written, const std::string& zone, Problems& problems) {
  const auto given = [&](const char* key) {
    const Node* node = written != nullptr ? written->find(key) : nullptr;
    return node != nullptr && !node->unresolved ? node : nullptr;
  };
  Schedule schedule{.zone = zone};
  std::vector<std::string> phrases;
  if (const Node* every = given("every")) {
    schedule.every = parse_duration(every->text);
    if (schedule.every == std::chrono::microseconds(0))
      problems.add(every->at, "schedule.every: must be more than 0");
    phrases.push_back("every " + every->text);
  }
  if (const Node* cron = given("cron")) {
    if (given("every") != nullptr) problems.add(cron->at, "schedule: give 'every' or 'cron', not both");
    try {
      schedule.cron.emplace(cron->text);
    } catch (const Error& error) {
      problems.add(cron->at, std::string("schedule.cron: ") + error.what());
    }
    phrases.push_back("cron " + cron->text + " (" + zone + ")");
  }
  if (const Node* after = given("after")) {
    for (const Node& name : after->shape == Node::Shape::scalar ? std::vector{*after} : after->children)
      schedule.after.push_back(name.text);
    if (!schedule.after.empty()) phrases.push_back("after " + join(schedule.after, " and "));
  }
  if (phrases.empty()) {
    schedule.is_default = true;
    schedule.every = Schedule::default_period;
    phrases.push_back(
        std::format("every {}", std::chrono::floor<std::chrono::hours>(Schedule::default_period)));
  }
  if (const Node* start = given("start")) {
    schedule.start = parse_instant(start->text, zone);
    if (!schedule.start)
      problems.add(start->at,
                   "schedule.start: " + shown(start->text) + " is not a time such as 2030-01-31 09:00");
    phrases.push_back("from " + start->text);
  }
  const Node* continuous = given("continuous");
  schedule.continuous = continuous != nullptr && parse_boolean(continuous->text).value_or(false);
  for (const std::string key : {"after", "start"}) {
    if (schedule.continuous && given(key.c_str()) != nullptr)
      problems.add(continuous->at, "schedule: 'continuous' cannot go with '" + key + "'");
  }
  schedule.text = schedule.continuous ? "continuous" : join(phrases);
  return schedule;
}

}  // namespace weir::core
