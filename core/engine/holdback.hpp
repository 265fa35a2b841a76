// Holds back what a source has emitted since its last checkpoint. If the read then fails, all that was passed on
// can still be committed.
#pragma once

#include "core/loader/handle.hpp"

namespace weir::core {

class Holdback {
 public:
  // In a group, only a checkpoint that names all members is a place to commit.
  Holdback(EventHandler pass_on, bool is_group, const Environment& environment)
      : pass_on_(std::move(pass_on)),
        is_group_(is_group),
        most_bytes_(std::min<size_t>(
            static_cast<size_t>(environment.memory_for_queues() / environment.parallel_datasets),
            size_t{16} << 20U)) {}

  void take(Event event) {
    if (event.kind == WEIR_EVENT_SNAPSHOT_BEGIN) ++open_snapshots_;
    if (event.kind == WEIR_EVENT_SNAPSHOT_END) --open_snapshots_;
    const bool ends = event.kind == WEIR_EVENT_CHECKPOINT && open_snapshots_ == 0 &&
                      (!is_group_ || event.dataset == WEIR_ALL_DATASETS);
    if (event.kind != WEIR_EVENT_IDLE) {
      bytes_ +=
          sizeof event + event.batch.byte_size() + event.rejection.record.size() + event.checkpoint.size();
      if (holds_ && !ends && bytes_ <= most_bytes_) {
        held_.push_back(std::move(event));
        return;
      }
      release();
    }
    pass_on_(std::move(event));
    holds_ = holds_ || ends;
  }

  // At the end of a read that has succeeded.
  void release() {
    holds_ = false;
    bytes_ = 0;
    for (Event& event : std::exchange(held_, {})) pass_on_(std::move(event));
  }

  // Whether what was passed on is to be committed, though the read has failed so.
  bool keeps_progress(const Error& failure) const {
    return holds_ && failure.status() != WEIR_CANCELLED && failure.status() != WEIR_BUG;
  }

 private:
  EventHandler pass_on_;
  bool is_group_;
  size_t most_bytes_;
  std::vector<Event> held_;
  size_t bytes_ = 0;
  int open_snapshots_ = 0;
  bool holds_ = false;
};

}  // namespace weir::core
