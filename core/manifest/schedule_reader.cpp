#include "core/manifest/schedule_reader.hpp"

#include <weir/values.hpp>

#include <format>

#include "core/support/local_time.hpp"

namespace weir::core {

Timetable read_timetable(const Node* schedule, const std::string& zone, Problems& problems) {
  const auto given = [&](const char* key) {
    const Node* node = schedule != nullptr ? schedule->find(key) : nullptr;
    return node != nullptr && !node->unresolved ? node : nullptr;
  };
  Timetable timetable{.zone = zone};
  std::vector<std::string> phrases;
  if (const Node* every = given("every")) {
    timetable.every = parse_duration(every->text);
    if (timetable.every == std::chrono::microseconds(0))
      problems.add(every->at, "schedule.every: must be more than 0");
    phrases.push_back("every " + every->text);
  }
  if (const Node* cron = given("cron")) {
    if (given("every") != nullptr) problems.add(cron->at, "schedule: give 'every' or 'cron', not both");
    try {
      timetable.cron.emplace(cron->text);
    } catch (const Error& error) {
      problems.add(cron->at, std::string("schedule.cron: ") + error.what());
    }
    phrases.push_back("cron " + cron->text + " (" + zone + ")");
  }
  if (const Node* after = given("after")) {
    for (const Node& name : after->shape == Node::Shape::scalar ? std::vector{*after} : after->children)
      timetable.after.push_back(name.text);
    if (!timetable.after.empty()) phrases.push_back("after " + join(timetable.after, " and "));
  }
  if (phrases.empty()) {
    timetable.every = Timetable::usual_period;
    phrases.push_back(
        std::format("every {}", std::chrono::floor<std::chrono::hours>(Timetable::usual_period)));
  }
  if (const Node* start = given("start")) {
    timetable.start = parse_instant(start->text, zone);
    if (!timetable.start)
      problems.add(start->at,
                   "schedule.start: " + shown(start->text) + " is not a time such as 2030-01-31 09:00");
    phrases.push_back("from " + start->text);
  }
  timetable.text = join(phrases);
  return timetable;
}

}  // namespace weir::core
