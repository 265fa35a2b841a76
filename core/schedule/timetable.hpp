// A manifest's `schedule`. Times are microseconds since 1970.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "core/schedule/cron.hpp"

namespace weir::core {

struct Timetable {
  static constexpr std::chrono::microseconds usual_period = std::chrono::hours(6);
  std::optional<std::chrono::microseconds> every;
  std::optional<Cron> cron;
  std::optional<int64_t> start;
  std::vector<std::string> after;
  std::string zone = "UTC";
  std::string text;  // For people.

  // Nothing if only other pipelines set it going.
  std::optional<int64_t> next_after(int64_t last_start) const;
  // For a pipeline that has never run.
  std::optional<int64_t> first(int64_t known_since) const;
};

}  // namespace weir::core
