// Logs each call to a source or a target that is silent for long, and ends a run that ignores its cancel.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace weir::core {

class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  // Lives during a call.
  class Call {
   public:
    // `describe` says what is being waited for.
    Call(Watchdog& watchdog, std::function<std::string()> describe);
    ~Call();

    // Runs the host's own work inside the call. That counts as progress, and not as waiting.
    void pause_for(const std::function<void()>& work);

   private:
    friend class Watchdog;
    Watchdog& watchdog_;
    std::function<std::string()> describe_;
    std::atomic<Clock::time_point> silent_since_ = Clock::now();
    std::atomic<bool> is_paused_ = false;
    Clock::time_point logged_at_;
  };

  Watchdog();

  // From now on, a call that stays silent for so long ends the process, by way of `end`.
  void give_up_after(std::chrono::seconds grace, std::function<void(const std::string& cause)> end);

 private:
  struct Deadline {
    Clock::time_point since;
    std::chrono::seconds grace;
    std::function<void(const std::string&)> end;
  };

  void check_calls();

  std::mutex mutex_;
  std::list<Call*> calls_;
  std::optional<Deadline> deadline_;
  std::jthread watcher_;
};

}  // namespace weir::core
