// Times on the clocks of a time zone. All are microseconds since 1970.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::core {

int64_t to_wall_clock(int64_t instant, const std::string& zone);
// In seconds, over the hour from `instant` on, in which the clocks may be put back.
int64_t least_utc_offset(int64_t instant, const std::string& zone);
// A time that the clocks skip is the moment of their jump; of one that they repeat, the first or the second.
int64_t from_wall_clock(int64_t wall, const std::string& zone, bool second = false);
// A time without an offset is in the zone.
std::optional<int64_t> parse_instant(std::string_view text, const std::string& zone);

}  // namespace weir::core
