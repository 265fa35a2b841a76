// The hand-over from a first load to the log, where the load had more than one snapshot. Each later snapshot read
// the rows above some value of the first key column.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plugins/lib/capture/change.hpp"

namespace weir::capture {

struct LaterLoads {
  // Whether the source sorts a value of that column after another.
  using IsAbove = std::function<bool(std::string_view value, const std::string& bound)>;

  // What is left of a change that committed at that place: its own operation, 'I' or 'D' if the key moved from one
  // snapshot's rows to another's, or nothing if the load has it all.
  std::optional<char> remainder(char operation, Place commit, std::string_view old_key,
                                std::string_view new_key, const IsAbove& is_above) const {
    const auto next = std::ranges::upper_bound(snapshots, commit, {}, &std::pair<std::string, Place>::second);
    if (next == snapshots.end()) return operation;
    const bool old_is_loaded = is_above(old_key, next->first);
    const bool new_is_loaded =
        operation == 'U' && new_key != old_key ? is_above(new_key, next->first) : old_is_loaded;
    if (old_is_loaded == new_is_loaded) return old_is_loaded ? std::nullopt : std::optional(operation);
    return old_is_loaded ? 'I' : 'D';
  }

  void forget_up_to(Place reached) {
    std::erase_if(snapshots, [&](const auto& one) { return one.second <= reached; });
  }

  // In order: the rows above the value have the transactions before the place.
  std::vector<std::pair<std::string, Place>> snapshots;
};

}  // namespace weir::capture
