// A running tap. It, and whatever it starts, ends when this object or Weir does.
#pragma once

#include <sys/types.h>

#include <deque>
#include <weir/context.hpp>

namespace weir::stitch {

struct Launch {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // Beside Weir's own.
  std::chrono::microseconds longest_silence{};
  std::vector<std::string> secrets;  // To keep out of its log.
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  int get() const { return number_; }

 private:
  int number_;
};

class Process {
 public:
  // `private_folder` is removed when the tap ends, even if Weir is killed.
  Process(Launch launch, const std::string& private_folder, Context context);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Some of its output; 0 at the end. Meanwhile it passes the log on, and calls `on_idle` now and then.
  size_t read(char* buffer, size_t size, const std::function<void()>& on_idle);
  // After the end of the output: throws unless it succeeded.
  void finish();
  // For the end of a message.
  std::string last_words() const;

 private:
  void take_log();
  void log_line(std::string line);
  bool has_exited();
  void check_patience() const;

  Launch launch_;
  Context context_;
  pid_t guard_ = -1;
  pid_t tap_ = -1;
  std::optional<int> status_;
  Descriptor lifeline_;
  Descriptor output_;
  Descriptor log_;
  std::chrono::steady_clock::time_point silent_since_;
  std::string unfinished_line_;
  std::deque<std::string> last_lines_;
};

}  // namespace weir::stitch
