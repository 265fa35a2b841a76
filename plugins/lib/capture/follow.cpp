#include "plugins/lib/capture/follow.hpp"

namespace weir::capture {

bool follow(FollowedLog& log, const Output& out, const bool& stops) {
  using std::chrono::milliseconds, std::chrono::steady_clock;
  constexpr milliseconds busy_pace(50);
  constexpr milliseconds quiet_pace(500);
  constexpr milliseconds between_looks(1000);
  auto last_event = steady_clock::now();
  auto last_change = last_event;
  auto last_look = last_event;
  milliseconds pace = busy_pace;
  while (log.is_in_transaction() || !stops) {
    if (!log.take_next(pace)) return false;
    if (log.is_in_transaction()) continue;
    const auto now = steady_clock::now();
    if (log.has_changes()) last_change = now;
    pace = now - last_change < between_looks ? busy_pace : quiet_pace;
    if (now - last_look >= between_looks) {
      last_look = now;
      if (!log.look_at_server()) return false;
    }
    if (const auto time = log.pass_sighting()) {
      log.checkpoint(*time);
    } else if (now - last_event < pace) {
      continue;
    } else {
      log.has_changes() ? log.checkpoint(0) : out.idle();
    }
    last_event = now;
  }
  return true;
}

}  // namespace weir::capture
