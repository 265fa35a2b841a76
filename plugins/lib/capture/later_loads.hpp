// The hand-over from a first load to the log, where the load had more than one snapshot. Each later snapshot read
// the rows above some value of the first key column.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weir::capture {

// When a first load lets go of a snapshot that it asked for then, and has just got. One that was hard to get is used
// for longer.
inline std::chrono::steady_clock::time_point end_of_snapshot(std::chrono::steady_clock::time_point asked) {
  const auto now = std::chrono::steady_clock::now();
  return now + std::max<std::chrono::nanoseconds>(std::chrono::seconds(10), (now - asked) * 20);
}

// Whether the source sorts a value of that column after another.
using IsAbove = std::function<bool(std::string_view value, const std::string& bound)>;

// A `Snapshot` says which transactions it has.
template <class Snapshot>
struct LaterLoads {
  // What is left of a change: its own operation, 'I' or 'D' if the key moved from one snapshot's rows to another's,
  // or nothing if the load has it all. `has_change` is asked of snapshots.
  template <class HasChange>
  std::optional<char> remainder(char operation, const HasChange& has_change, std::string_view old_key,
                                std::string_view new_key, const IsAbove& is_above) const {
    const auto next = std::ranges::find_if(snapshots, has_change, &std::pair<std::string, Snapshot>::second);
    if (next == snapshots.end()) return operation;
    const bool old_is_loaded = is_above(old_key, next->first);
    const bool new_is_loaded =
        operation == 'U' && new_key != old_key ? is_above(new_key, next->first) : old_is_loaded;
    if (old_is_loaded == new_is_loaded) return old_is_loaded ? std::nullopt : std::optional(operation);
    return old_is_loaded ? 'I' : 'D';
  }

  template <class IsPassed>
  void forget(const IsPassed& is_passed) {
    std::erase_if(snapshots, [&](const auto& one) { return is_passed(one.second); });
  }

  // In order: the rows above the value have the snapshot's transactions.
  std::vector<std::pair<std::string, Snapshot>> snapshots;
};

}  // namespace weir::capture
