// A first load in ranges of the key. The parts take a piece of a range each, and wait for each other at its
// end.
#pragma once

#include <atomic>
#include <barrier>

#include "plugins/lib/sql_client/load_ranges.hpp"
#include "plugins/postgres/key_order.hpp"

namespace weir::postgres {

class KeyRounds {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Null if the table is better read in one go. `connection` is that of part 0, inside its transaction.
  static std::unique_ptr<KeyRounds> plan(Connection& connection, const TableFacts& table,
                                         const Selection& wanted, uint32_t parts);
  KeyRounds(Connection& connection, std::string relation, const std::string& key, Collation collation,
            LoadRanges ranges, uint32_t parts);

  // For each part, on a thread of its own. `read` emits the rows that meet a condition. False if it has left
  // the ranges after the deadline to another read.
  bool run(uint32_t part, const std::function<void(const std::string&)>& read, const Output& out,
           Json checkpoint, Deadline deadline);
  // Once for each part, whether or not it came to run, or the others would wait for it.
  void leave(bool has_failed);

 private:
  std::string above(const std::optional<std::string>& bound) const;
  void find_bounds();
  bool is_scattered(const Column& key) const;

  Connection& connection_;
  std::string relation_;
  Collation collation_;
  std::string key_;
  LoadRanges ranges_;
  uint32_t parts_;
  std::barrier<> meeting_;
  std::atomic<bool> failed_ = false;
  bool pauses_ = false;
  // Part i reads from above bound i up to bound i + 1. If that is missing, it reads to the table's end.
  std::vector<std::optional<std::string>> bounds_;
};

}  // namespace weir::postgres
