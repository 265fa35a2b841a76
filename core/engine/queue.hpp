// A queue between two threads, bounded in bytes.
#pragma once

#include <condition_variable>
#include <deque>

#include "core/support/cancellation.hpp"

namespace weir::core {

// Both ends throw once the work is cancelled.
template <class Item>
class Queue {
 public:
  Queue(size_t max_bytes, const Cancellation& cancellation)
      : max_bytes_(max_bytes), cancellation_(cancellation) {}

  // An item larger than the bound passes alone.
  void push(Item item, size_t bytes) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, cancellation_.token(),
                  [&] { return items_.empty() || bytes_ + bytes <= max_bytes_; });
    cancellation_.throw_if_cancelled();
    items_.emplace_back(std::move(item), bytes);
    bytes_ += bytes;
    changed_.notify_all();
  }

  Item pop() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, cancellation_.token(), [&] { return !items_.empty(); });
    cancellation_.throw_if_cancelled();
    auto [item, bytes] = std::move(items_.front());
    items_.pop_front();
    bytes_ -= bytes;
    changed_.notify_all();
    return std::move(item);
  }

 private:
  size_t max_bytes_;
  const Cancellation& cancellation_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<Item, size_t>> items_;
  size_t bytes_ = 0;
};

}  // namespace weir::core
