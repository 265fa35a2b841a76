// The part of a read that has no end: when to give a checkpoint, and when to look at the server. See
// WEIR_SELECTION_FOLLOW.
#pragma once

#include <weir/event.hpp>

#include <chrono>

namespace weir::capture {

// The functions that give a bool give false after WEIR_EVENT_CHANGED.
class FollowedLog {
 public:
  virtual ~FollowedLog() = default;

  // Takes the next message, if one comes in about that time.
  virtual bool take_next(std::chrono::milliseconds patience) = 0;
  // Notes the time and where the log ends, unless the read has yet to get to the last such sighting.
  virtual bool look_at_server() = 0;
  // Once the read has got there: forgets the sighting, and gives its time.
  virtual std::optional<int64_t> pass_sighting() = 0;

  virtual bool is_in_transaction() const = 0;
  // Since the last checkpoint.
  virtual bool has_changes() const = 0;
  // The tables are current up to that time at least.
  virtual void checkpoint(int64_t as_of) = 0;
};

// True once `stops` is set, between two transactions. False after WEIR_EVENT_CHANGED.
bool follow(FollowedLog& log, const Output& out, const bool& stops);

}  // namespace weir::capture
