// What happens when a plugin, or Weir itself, crashes or calls exit().
//
// Nothing in such a process can be trusted. So it prints its stack and executes the program again, with the
// same arguments, and the fresh process makes the report.
#pragma once

#include <optional>
#include <string>

namespace weir::core {

// While it lives, crashes are caught.
class CrashHandler {
 public:
  explicit CrashHandler(char** arguments);
  CrashHandler(const CrashHandler&) = delete;
  CrashHandler& operator=(const CrashHandler&) = delete;
  ~CrashHandler();
};

// While it lives, a crash on this thread is put down to `who`.
class AtWork {
 public:
  explicit AtWork(std::string who);
  AtWork(const AtWork&) = delete;
  AtWork& operator=(const AtWork&) = delete;
  ~AtWork();

 private:
  std::string who_;
  const char* outer_;
};

// One line for the fresh process, in place of the last. No other thread may be running.
void leave_crash_note(const std::string& note);

// For when a thread is stuck for good. The fresh process reports it as it would a crash.
[[noreturn]] void abandon_process(const std::string& cause);

struct Crash {
  int signal = 0;  // Less than 1 if there was none.
  std::string cause;
  std::string note;

  // As the crash itself would have ended the process.
  [[noreturn]] void end_process() const;
};

// The crash that this process was started to report, if any.
std::optional<Crash> take_crash();

}  // namespace weir::core
