#include "core/support/local_time.hpp"

#include <weir/values.hpp>

#include <chrono>

namespace weir::core {

int64_t to_wall_clock(int64_t instant, const std::string& zone) {
  const std::chrono::sys_time<std::chrono::microseconds> time{std::chrono::microseconds(instant)};
  return std::chrono::locate_zone(zone)->to_local(time).time_since_epoch().count();
}

int64_t least_utc_offset(int64_t instant, const std::string& zone) {
  const int64_t later = instant + (3600 * micros_per_second);
  return std::min(to_wall_clock(instant, zone) - instant, to_wall_clock(later, zone) - later) /
         micros_per_second;
}

int64_t from_wall_clock(int64_t wall, const std::string& zone, bool second) {
  const std::chrono::local_time<std::chrono::microseconds> time{std::chrono::microseconds(wall)};
  const auto which = second ? std::chrono::choose::latest : std::chrono::choose::earliest;
  return std::chrono::locate_zone(zone)->to_sys(time, which).time_since_epoch().count();
}

std::optional<int64_t> parse_instant(std::string_view text, const std::string& zone) {
  const auto instant = parse_timestamp(text, true);
  if (!instant || std::abs(instant->value) == infinite_timestamp) return std::nullopt;
  return parse_timestamp(text, false) ? from_wall_clock(instant->value, zone) : instant->value;
}

}  // namespace weir::core
