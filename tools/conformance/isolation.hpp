// Work in a process of its own, so that a crash or a hang is only a result.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace weir::conformance {

// The caller must have no other thread.
class Child {
 public:
  using Send = std::function<void(const std::string& line)>;

  // With `leads_group`, whatever it starts ends with it.
  Child(const std::function<void(const Send&)>& work, bool leads_group);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Its next line. Nothing if it ends first, or the deadline passes.
  std::optional<std::string> receive(
      std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max());
  // Kills it, unless it has ended. Returns how it ended by itself, or "".
  std::string end();

 private:
  pid_t id_;
  bool leads_group_;
  int pipe_;
  bool closed_ = false;
  std::string received_;
};

}  // namespace weir::conformance
