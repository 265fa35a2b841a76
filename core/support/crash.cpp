#include "core/support/crash.hpp"

#include <execinfo.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstring>
#include <format>
#include <memory>
#include <sstream>
#include <utility>
#include <vector>

namespace weir::core {
namespace {

// Its value has three lines: the signal, the note, and the CrashContext.
constexpr const char* crash_variable = "WEIR_CRASH";

// Stands for a signal after abandon_process(), as 0 does after exit().
constexpr int abandoned = -1;

// Everything is prepared beforehand, since a signal handler may not allocate.
struct Restart {
  std::atomic<pid_t> owner = 0;  // Not a child that was forked from it.
  char** arguments = nullptr;
  std::vector<char*> environment;
  std::string note;
  std::array<char, 16'384> variable{};
};

Restart& restart() {
  // Never destroyed: it is needed during exit().
  static auto* const only = new Restart;
  return *only;
}

thread_local const char* crash_culprit = "";

// The handler cannot run on a stack that has overflowed.
class SpareStack {
 public:
  SpareStack() {
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || stack.ss_flags != SS_DISABLE) return;
    memory_ = std::make_unique_for_overwrite<Memory>();
    stack = {.ss_sp = memory_->data(), .ss_size = memory_->size()};
    sigaltstack(&stack, nullptr);
  }
  ~SpareStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (memory_) sigaltstack(&none, nullptr);
  }

 private:
  using Memory = std::array<char, 65'536>;
  std::unique_ptr<Memory> memory_;
};

void keep_spare_stack() { thread_local const SpareStack stack; }

void raise_unhandled(int signal) {
  static_cast<void>(std::signal(signal, SIG_DFL));
  kill(getpid(), signal);
}

void describe_crash(int signal) {
  auto& variable = restart().variable;
  std::array<char, 12> number{};
  std::to_chars(number.begin(), number.end() - 1, signal);
  size_t size = 0;
  for (const std::string_view part :
       {crash_variable, "=", std::as_const(number).data(), "\n", restart().note.c_str(), "\n", crash_culprit})
    size += part.copy(variable.data() + size, variable.size() - 1 - size);
}

// A copy of the process dies of the signal, so that there is a core file where the system keeps those.
// fork() itself would wait for locks that the crashed code may hold.
void leave_core_file(int signal) {
  const auto copy = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  if (copy == 0) raise_unhandled(signal);
  if (copy > 0) waitpid(copy, nullptr, 0);
}

void print_stack() {
  constexpr unsigned max_seconds = 10;
  std::array<void*, 32> frames{};
  // backtrace() may wait for a lock that the crashed code holds.
  alarm(max_seconds);
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
}

void restart_process(int signal) {
  constexpr long close_range_call = 436;
  constexpr unsigned close_on_exec = 4;
  static std::atomic_flag taken;
  thread_local bool entered = false;
  // A broken stack brings the handler here a second time.
  if (!std::exchange(entered, true)) {
    while (taken.test_and_set()) pause();
    describe_crash(signal);
    if (signal > 0) leave_core_file(signal);
    if (signal != abandoned) print_stack();
  }
  alarm(0);
  // An open connection would keep its transaction's locks.
  syscall(close_range_call, 3U, ~0U, close_on_exec);
  execve("/proc/self/exe", restart().arguments, restart().environment.data());
}

void on_signal(int signal) {
  if (restart().owner == getpid()) restart_process(signal);
  raise_unhandled(signal);
}

void on_exit_call() {
  if (restart().owner != getpid()) return;
  restart_process(0);
  _exit(1);
}

}  // namespace

CrashHandler::CrashHandler(char** arguments) {
  Restart& plan = restart();
  plan.arguments = arguments;
  plan.environment = {plan.variable.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) plan.environment.push_back(*entry);
  plan.environment.push_back(nullptr);
  plan.owner = getpid();
  keep_spare_stack();
  // Its first call loads a library.
  std::array<void*, 1> frame{};
  backtrace(frame.data(), frame.size());

  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS})
    sigaction(signal, &action, nullptr);
  static_cast<void>(std::atexit(on_exit_call));
}

CrashHandler::~CrashHandler() { restart().owner = 0; }

CrashContext::CrashContext(std::string who)
    : who_(std::move(who)), outer_(std::exchange(crash_culprit, who_.c_str())) {
  keep_spare_stack();
}

CrashContext::~CrashContext() { crash_culprit = outer_; }

void leave_crash_note(const std::string& note) { restart().note = note; }

void abandon_process(const std::string& cause) {
  const CrashContext crash_context(cause);
  if (restart().owner == getpid()) restart_process(abandoned);
  _exit(1);
}

void Crash::end_process() const {
  // This process's core file would only mislead.
  prctl(PR_SET_DUMPABLE, 0);
  if (signal > 0) raise_unhandled(signal);
  _exit(1);
}

std::optional<Crash> take_crash() {
  const char* value = std::getenv(crash_variable);
  if (value == nullptr) return std::nullopt;
  std::istringstream lines(value);
  unsetenv(crash_variable);
  Crash crash;
  std::string who;
  (lines >> crash.signal).ignore();
  std::getline(lines, crash.note);
  std::getline(lines, who, '\0');
  crash.cause = (who.empty() ? "Weir or one of its plugins" : who) +
                (crash.signal == 0
                     ? " called exit()"
                     : std::format(" crashed with signal {} ({})", crash.signal, strsignal(crash.signal)));
  if (crash.signal == abandoned) crash.cause = who;
  return crash;
}

}  // namespace weir::core
