// Which of a source's checkpoints become commits.
#pragma once

#include <weir/event.hpp>

namespace weir::core {

class CommitPolicy {
 public:
  explicit CommitPolicy(std::optional<std::chrono::microseconds> every) : every_(every) {}

  // Is shown each event. `whole` is false where a commit would cut a snapshot, or a group, in two.
  bool commits_at(const Event& event, bool whole) {
    if (event.kind != WEIR_EVENT_IDLE) {
      at_checkpoint_ = event.kind == WEIR_EVENT_CHECKPOINT && whole;
      if (!at_checkpoint_) return false;
    }
    const auto now = std::chrono::steady_clock::now();
    const bool demanded = event.kind == WEIR_EVENT_CHECKPOINT && (event.flags & WEIR_CHECKPOINT_NOW) != 0;
    if (!at_checkpoint_ || !(demanded || (every_ && now - last_ >= *every_))) return false;
    at_checkpoint_ = false;
    last_ = now;
    return true;
  }

 private:
  std::optional<std::chrono::microseconds> every_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  bool at_checkpoint_ = false;
};

}  // namespace weir::core
