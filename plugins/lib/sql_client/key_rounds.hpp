// A first load in ranges of the key. The parts take a piece of a range each, and wait for each other at its
// end.
#pragma once

#include <atomic>
#include <barrier>

#include "plugins/lib/sql_client/load_ranges.hpp"

namespace weir {

class KeyRounds {
 public:
  using Deadline = std::chrono::steady_clock::time_point;
  // A value of the first key column, or an open end.
  using Bound = std::optional<std::string>;
  // The value that is about so many rows above the other, unless there are fewer. Part 0 calls it.
  using FindBound = std::function<Bound(const Bound& after, int64_t rows)>;
  // Emits the rows above the one value, and up to the other.
  using ReadRows = std::function<void(const Bound& after, const Bound& last)>;

  KeyRounds(LoadRanges ranges, uint32_t parts, FindBound find_bound);

  // Whether the rows that are left make only one range.
  bool is_last() const { return bounds_.size() <= parts_; }
  // For each part, on a thread of its own. False if it has left the ranges after the deadline to another read.
  bool run(uint32_t part, const ReadRows& read, const Output& out, const Json& checkpoint, Deadline deadline);
  // Once for each part, whether or not it came to run, or the others would wait for it.
  void leave(bool has_failed);

 private:
  void find_bounds();

  LoadRanges ranges_;
  uint32_t parts_;
  FindBound find_bound_;
  std::barrier<> meeting_;
  std::atomic<bool> failed_ = false;
  bool pauses_ = false;
  // Part i reads from above bound i up to bound i + 1. If that is missing, it reads to the table's end.
  std::vector<Bound> bounds_;
};

}  // namespace weir
