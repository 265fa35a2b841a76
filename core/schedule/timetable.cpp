#include "core/schedule/timetable.hpp"

#include <weir/values.hpp>

#include "core/support/local_time.hpp"

namespace weir::core {

std::optional<int64_t> Timetable::next_after(int64_t last_start) const {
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

std::optional<int64_t> Timetable::first(int64_t known_since) const {
  if (cron || !every) return next_after(known_since);
  return std::max(known_since, start.value_or(known_since));
}

}  // namespace weir::core
