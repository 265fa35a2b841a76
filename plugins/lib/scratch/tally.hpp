// The bytes that an object holds, beside those of all its kind: a log may feed a thousand tables at once.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace weir {

template <class Holder>
class Tally {
 public:
  Tally() = default;
  Tally(Tally&& other) noexcept : own_(std::exchange(other.own_, 0)) {}
  ~Tally() { reset(); }

  void add(size_t bytes) {
    own_ += bytes;
    total += bytes;
  }
  void reset() { total -= std::exchange(own_, 0); }
  size_t own() const { return own_; }
  size_t of_all() const { return total; }

 private:
  static inline std::atomic<size_t> total = 0;
  size_t own_ = 0;
};

}  // namespace weir
