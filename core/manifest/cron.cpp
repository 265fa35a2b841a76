#include "core/manifest/cron.hpp"

#include <weir/values.hpp>

#include <format>
#include <map>
#include <ranges>
#include <sstream>

#include "core/support/local_time.hpp"

namespace weir::core {
namespace {

struct CronField {
  const char* name;
  size_t least;
  size_t most;
  std::string_view words;  // Of three letters each, from `least` on.

  size_t value(std::string_view text) const {
    const size_t word = text.size() == 3 ? words.find(text) : std::string_view::npos;
    const size_t number = word != std::string_view::npos && word % 3 == 0
                              ? least + (word / 3)
                              : parse_number<size_t>(text).value_or(SIZE_MAX);
    if (number < least || number > most)
      throw config_error(std::format("{} is not a {} from {} to {}", shown(text), name, least, most));
    return number;
  }

  std::bitset<60> values(std::string_view text) const {
    std::bitset<60> found;
    for (const auto piece : std::views::split(text, ',')) {
      std::string_view range(piece.begin(), piece.end());
      const size_t slash = range.find('/');
      const bool steps = slash != std::string_view::npos;
      const size_t step = steps ? CronField{"step", 1, most, ""}.value(range.substr(slash + 1)) : 1;
      range = range.substr(0, slash);
      const size_t dash = range.find('-');
      const size_t first = range == "*" ? least : value(range.substr(0, dash));
      size_t last = range == "*" || steps ? most : first;
      if (dash != std::string_view::npos)
        last = range.ends_with("-sun") && first > 0 ? most : value(range.substr(dash + 1));
      if (last < first) throw config_error("the range " + shown(range) + " goes backwards");
      for (size_t one = first; one <= last; one += step) found.set(one);
    }
    return found;
  }
};

}  // namespace

Cron::Cron(std::string_view text) {
  const std::map<std::string, std::string> shorthands{{"@hourly", "0 * * * *"},
                                                      {"@daily", "0 0 * * *"},
                                                      {"@weekly", "0 0 * * 0"},
                                                      {"@monthly", "0 0 1 * *"},
                                                      {"@yearly", "0 0 1 1 *"}};
  const std::string given = lower_case(trimmed(text));
  std::istringstream words(shorthands.contains(given) ? shorthands.at(given) : given);
  const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
  if (fields.size() != 5)
    throw config_error("expected five fields (minute, hour, day, month, weekday), as in '30 2 * * mon-fri'");
  minutes_ = CronField{"minute", 0, 59, ""}.values(fields[0]);
  hours_ = CronField{"hour", 0, 23, ""}.values(fields[1]);
  days_ = CronField{"day", 1, 31, ""}.values(fields[2]);
  months_ = CronField{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}.values(fields[3]);
  weekdays_ = CronField{"weekday", 0, 7, "sunmontuewedthufrisat"}.values(fields[4]);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  // In 28 years every date falls on every day of the week.
  if (std::ranges::none_of(std::views::iota(0, 28 * 366), [&](int day) { return falls_on(day); }))
    throw config_error("no such day ever comes");
}

bool Cron::falls_on(int64_t day) const {
  const std::chrono::sys_days time{std::chrono::days(day)};
  const std::chrono::year_month_day date(time);
  const bool by_date = days_[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_[std::chrono::weekday(time).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

int64_t Cron::next_after(int64_t instant, const std::string& zone) const {
  constexpr int64_t micros_per_minute = 60 * micros_per_second;
  // No zone's clocks have moved by more, so only times this near can be out of order.
  constexpr int64_t slack = 180 * micros_per_minute;
  const int64_t from = to_wall_clock(instant, zone) - slack;
  std::optional<int64_t> best;
  for (int64_t day = detail::floor_divide(from, micros_per_day);; ++day) {
    for (size_t minute = 0; minute < 1440 && falls_on(day); ++minute) {
      const int64_t wall = (day * micros_per_day) + (static_cast<int64_t>(minute) * micros_per_minute);
      if (wall < from || !hours_[minute / 60] || !minutes_[minute % 60]) continue;
      if (best && wall > to_wall_clock(*best, zone) + slack) return *best;
      for (const bool second : {false, hours_.count() == 24}) {
        const int64_t time = from_wall_clock(wall, zone, second);
        if (time > instant) best = std::min(best.value_or(time), time);
      }
    }
  }
}

}  // namespace weir::core
