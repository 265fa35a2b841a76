// The hand-over from a first load to the log, where the load had more than one snapshot. Each later snapshot read
// the rows above some value of the first key column, which is an integer or a UUID.
#pragma once

#include <weir/values.hpp>

#include <vector>

#include "plugins/lib/capture/change.hpp"

namespace weir::capture {

struct LaterLoads {
  // What is left of a change that committed at that place: its own operation, 'I' or 'D' if the key moved from one
  // snapshot's rows to another's, or nothing if the load has it all.
  std::optional<char> remainder(char operation, Place commit, std::string_view old_key,
                                std::string_view new_key) const {
    const bool old_is_loaded = was_loaded_after(commit, old_key);
    const bool new_is_loaded = operation == 'U' ? was_loaded_after(commit, new_key) : old_is_loaded;
    if (old_is_loaded == new_is_loaded) return old_is_loaded ? std::nullopt : std::optional(operation);
    return old_is_loaded ? 'I' : 'D';
  }

  bool was_loaded_after(Place commit, std::string_view key) const {
    const auto first =
        std::ranges::upper_bound(snapshots, commit, {}, &std::pair<std::string, Place>::second);
    if (first == snapshots.end()) return false;
    const auto number = parse_number<int64_t>(key);
    return number ? number > parse_number<int64_t>(first->first) : key > first->first;
  }

  void forget_up_to(Place reached) {
    std::erase_if(snapshots, [&](const auto& one) { return one.second <= reached; });
  }

  // In order: the rows above the value have the transactions before the place.
  std::vector<std::pair<std::string, Place>> snapshots;
};

}  // namespace weir::capture
