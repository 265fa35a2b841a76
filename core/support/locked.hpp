// A value that threads share.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace weir::core {

template <class Value>
class Locked {
 public:
  // Other threads wait for as long as the pointer lives.
  auto lock() const { return std::unique_ptr<Value, Unlock>(&value_, Unlock{std::unique_lock(mutex_)}); }
  Value get() const { return *lock(); }
  void set(Value value) { *lock() = std::move(value); }
  // Leaves an empty one.
  Value take() { return std::exchange(*lock(), {}); }

 private:
  struct Unlock {
    std::unique_lock<std::mutex> held;
    void operator()(Value* /*value*/) { held.unlock(); }
  };

  mutable std::mutex mutex_;
  mutable Value value_{};
};

}  // namespace weir::core
