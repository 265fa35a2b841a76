// A manifest's `schedule`. Times are microseconds since 1970.
#pragma once

#include <chrono>

#include "core/manifest/cron.hpp"
#include "core/manifest/node.hpp"

namespace weir::core {

struct Schedule {
  static constexpr std::chrono::microseconds default_period = std::chrono::hours(6);
  std::optional<std::chrono::microseconds> every;
  std::optional<Cron> cron;
  std::optional<int64_t> start;
  std::vector<std::string> after;
  bool is_default = false;  // The manifest names no time.
  bool continuous = false;  // `every` and `cron` are then only for the datasets that are read whole.
  std::string zone = "UTC";
  std::string text;  // For people.

  // Nothing if only other pipelines set it going.
  std::optional<int64_t> next_after(int64_t last_start) const;
  // For a pipeline that has never run.
  std::optional<int64_t> first(int64_t known_since) const;
};

// Reports what the manifest's schema cannot. `written` is null if the manifest has no `schedule`.
Schedule read_schedule(const Node* written, const std::string& zone, Problems& problems);

}  // namespace weir::core
