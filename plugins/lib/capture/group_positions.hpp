// The positions of the tables that are read from one log.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "plugins/lib/capture/change.hpp"

namespace weir::capture {

class GroupPositions {
 public:
  // What the target has: of each member that is read, in order, and of the others that the log is kept for.
  void add_member(Place place) { members_.push_back(place); }
  void keep_from(size_t other, Place place) {
    others_[other] = place;
    kept_ = std::ranges::min(std::views::values(others_));
  }
  void note_committed(size_t member, Place place) { members_.at(member) = place; }

  Place of_last_member() const { return std::ranges::min(members_); }
  // The log before it may be freed.
  Place least_needed() const { return std::min(kept_, of_last_member()); }

  // Each checkpoint costs the target a write, but the log is kept from the oldest one. So the quiet members take
  // turns, at a rate that does not grow with their number, and slowly while they keep little of the log. This
  // visits those whose turn has come.
  template <class Visit>
  void take_turns(bool keep_much, const Visit& visit) {
    using std::chrono::milliseconds;
    const auto between_turns = std::max<Clock::duration>(
        milliseconds(keep_much ? 50 : 500), milliseconds(5000) / static_cast<int64_t>(members_.size()));
    const auto now = Clock::now();
    for (size_t turns = 0; last_turn_ + between_turns <= now; ++turns) {
      last_turn_ = turns < members_.size() ? last_turn_ + between_turns : now;
      visit(std::exchange(turn_, (turn_ + 1) % members_.size()));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<Place> members_;
  std::map<size_t, Place> others_;
  Place kept_ = UINT64_MAX;
  size_t turn_ = 0;
  Clock::time_point last_turn_ = Clock::now();
};

}  // namespace weir::capture
