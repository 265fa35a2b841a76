// Which of a source's checkpoints become commits.
#pragma once

#include <weir/event.hpp>

#include "core/plan/session.hpp"

namespace weir::core {

// A run that will end has no reader waiting for each change, and fewer commits make it quicker.
inline std::chrono::microseconds commit_interval(Session& session, bool follows) {
  if (const auto every = session.manifest().commit_every) return *every;
  if (!follows) return std::chrono::minutes(1);
  const uint32_t suggested = session.naming().target().commit_every_ms;
  return std::chrono::milliseconds(suggested != 0 ? suggested : 5000);
}

// For CommitPolicy::overlap. A run that will end need not leave a file to its readers, but a lake keeps each commit.
inline std::chrono::microseconds overlap_interval(Session& session, bool follows) {
  const auto every = commit_interval(session, true);
  return follows || every > std::chrono::seconds(5) ? every : std::min(every, {std::chrono::seconds(1)});
}

class CommitPolicy {
 public:
  // Without `every`, it commits only where the source demands it.
  CommitPolicy(std::optional<std::chrono::microseconds> every, const Environment& environment)
      : every_(every), most_bytes_(static_cast<size_t>(environment.memory_for(WEIR_TRANSFORM))) {}

  // For a log, whose server can decode the next changes while the target writes these. Once a commit is worth its
  // cost, it comes as often as `every`, and before `apply` has more changes than it can sort out in memory.
  void overlap(std::chrono::microseconds every) {
    overlaps_every_ = every;
    most_bytes_ = most_bytes_ / 5 * 2;
  }

  // Is shown each event. `whole` is false where a commit would cut a snapshot, or a group, in two.
  void note(const Event& event, bool whole) {
    if (event.kind == WEIR_EVENT_IDLE) return;
    at_checkpoint_ = event.kind == WEIR_EVENT_CHECKPOINT && whole;
    is_demanded_ = at_checkpoint_ && (event.flags & (WEIR_CHECKPOINT_NOW | WEIR_CHECKPOINT_CURRENT)) != 0;
    bytes_ += event.batch.byte_size();
  }

  // Whether to commit after the last event. `is_busy` says that the commit before is still under way.
  bool commits(bool is_busy = false) {
    if (!at_checkpoint_) return false;
    const auto now = std::chrono::steady_clock::now();
    constexpr size_t worthwhile_bytes = size_t{2} << 20U;
    // A target that suggests few commits reads its whole tables for each, so most of the time must go between them.
    if (is_busy && overlaps_every_ >= std::chrono::seconds(1))
      pause_ = 4 * std::chrono::duration_cast<std::chrono::microseconds>(now - last_);
    const auto wait =
        bytes_ >= worthwhile_bytes ? std::min(every_, {std::max(overlaps_every_, pause_)}) : every_;
    const bool is_due = wait && ((now - last_ >= *wait && !is_busy) || bytes_ >= most_bytes_);
    if (!is_due && !is_demanded_) return false;
    at_checkpoint_ = false;
    bytes_ = 0;
    pause_ = {};
    last_ = now;
    return true;
  }

 private:
  std::optional<std::chrono::microseconds> every_;
  std::chrono::microseconds overlaps_every_ = std::chrono::microseconds::max();
  std::chrono::microseconds pause_{};
  size_t most_bytes_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  size_t bytes_ = 0;
  bool at_checkpoint_ = false;
  bool is_demanded_ = false;
};

}  // namespace weir::core
