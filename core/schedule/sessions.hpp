// Opens the sessions of a follower's threads.
#pragma once

#include "core/engine/table_locks.hpp"

namespace weir::core {

class Sessions {
 public:
  enum class Use : uint8_t {
    run,
    stream,  // It is tried again as a whole, so its calls are not.
    chore,   // The same, and it is idle for most of its life, so `limits.timeout` does not apply.
  };

  // `text` is that of the manifest's file.
  Sessions(std::filesystem::path file, std::string text, Registry& registry);

  // As it was when following began.
  const Manifest& manifest() const { return first_; }
  // Safe from any thread.
  std::unique_ptr<Session> open(Use use, const Cancellation& stop);
  // Where only one process can have the target open, no chore opens it while another thread holds this.
  std::unique_lock<std::mutex> take_turn() {
    return first_.target.component->can(WEIR_TARGET_ONE_WRITER) ? std::unique_lock(turn_)
                                                                : std::unique_lock<std::mutex>();
  }
  // Null where no two threads write one table.
  TableLocks* locks() { return first_.sources.size() > 1 ? &locks_ : nullptr; }

 private:
  std::filesystem::path file_;
  std::string text_;
  Registry& registry_;
  Manifest first_;
  Locked<Manifest> latest_;
  std::mutex turn_;
  TableLocks locks_;
};

}  // namespace weir::core
