// Ends a wait for a server that will never answer. TCP's keep-alive cannot tell that a proxy has stopped
// forwarding, and no deadline suits every statement. So after a silence the server is asked, over another
// connection, what it is doing. If it is waiting too, the socket is shut down, and the blocked call fails.
#pragma once

#include <weir/context.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

namespace weir {

// The whole process's, by inode. A driver does not tell which is its own, but it is among the new ones.
std::map<uint64_t, int> open_sockets();

class Watchdog {
 public:
  // Whether the server is still at work for this connection. It is called on another thread.
  using Probe = std::function<bool()>;

  // Until it has a probe, only a cancel ends a wait.
  Watchdog(Context context, const std::vector<int>& sockets);
  ~Watchdog();

  void set_probe(Probe probe);
  // `ask` gives a row: 1 if the server is at work, and the server's processes that hold it up, if any.
  void set_probe_by_query(std::function<std::vector<std::string>()> ask);
  // For the error of a call that it has ended, or "".
  std::string verdict() const;

  // Lives during a call that may block.
  class Wait {
   public:
    explicit Wait(Watchdog& watchdog)
        : watchdog_(watchdog), outer_(watchdog.waits_.load(std::memory_order_relaxed)) {
      watchdog.waits_.store(true, std::memory_order_relaxed);
      if (!outer_)
        watchdog.calls_.store(watchdog.calls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { watchdog_.waits_.store(outer_, std::memory_order_relaxed); }

   private:
    Watchdog& watchdog_;
    bool outer_;
  };

 private:
  uint64_t progress() const;
  bool is_at_work();
  void watch(const std::stop_token& stop);

  Context context_;
  std::vector<int> sockets_;  // Copies, since the driver may close its own at any time.
  std::mutex probe_mutex_;
  Probe probe_;
  std::atomic<bool> waits_ = false;
  std::atomic<uint64_t> calls_ = 0;
  std::atomic<bool> is_cut_ = false;
  std::jthread watcher_;
};

}  // namespace weir
