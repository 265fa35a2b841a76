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

// While it lives, a crash on this thread is reported as that of `who`.
class CrashContext {
 public:
  explicit CrashContext(std::string who);
  CrashContext(const CrashContext&) = delete;
  CrashContext& operator=(const CrashContext&) = delete;
  ~CrashContext();

 private:
  std::string who_;
  const char* outer_;
};

// One line for the fresh process, in place of the last. No other thread may be running.
void leave_crash_note(const std::string& note);

// For when a thread is stuck and cannot be stopped. The fresh process reports it as it would a crash.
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
