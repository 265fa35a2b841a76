#include "core/support/program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <format>
#include <system_error>
#include <utility>

namespace weir::core {
namespace {

constexpr int not_started = 127;
constexpr std::array write_signals{SIGPIPE, SIGXFSZ};

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int operator*() const { return number_; }
  void close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

struct Pipe {
  explicit Pipe(std::array<int, 2> ends = {})
      : reading(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1), writing(ends[1]) {}

  Descriptor reading;
  Descriptor writing;
};

// Writes what there is room for, so that a program that never reads blocks nobody.
void feed(Descriptor& input, std::string_view& unsent) {
  if (*input < 0) return;
  fcntl(*input, F_SETFL, O_NONBLOCK);
  const ssize_t written = write(*input, unsent.data(), unsent.size());
  if (written > 0) unsent.remove_prefix(static_cast<size_t>(written));
  if (unsent.empty()) input.close();
}

pid_t start_process(const Program& program, int input, int output) {
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  std::vector<char*> words;
  for (const auto& word : program.words) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const pid_t id = fork();
  if (id < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  setpgid(id, id);
  if (id > 0) return id;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int signal : write_signals) static_cast<void>(std::signal(signal, SIG_DFL));
  dup2(input, STDIN_FILENO);
  dup2(program.on_line ? output : STDERR_FILENO, STDOUT_FILENO);
  if (program.quiet) dup2(*nowhere, STDERR_FILENO);
  if (chdir(program.folder.c_str()) == 0) execvp(words.front(), words.data());
  _exit(not_started);
}

// False if there was nothing to read in time.
bool pass_on_lines(const Program& program, int from, std::string& held, int milliseconds) {
  pollfd waiting{from, POLLIN, 0};
  std::array<char, 65'536> chunk{};
  const ssize_t size = poll(&waiting, 1, milliseconds) > 0 ? read(from, chunk.data(), chunk.size()) : 0;
  if (size <= 0) return false;
  held.append(chunk.data(), static_cast<size_t>(size));
  for (size_t end = held.find('\n'); end != std::string::npos; end = held.find('\n')) {
    program.on_line(held.substr(0, end));
    held.erase(0, end + 1);
  }
  return true;
}

}  // namespace

void survive_failed_writes() {
  for (const int signal : write_signals) static_cast<void>(std::signal(signal, SIG_IGN));
}

std::string run_to_end(const Program& program) {
  using Clock = std::chrono::steady_clock;
  constexpr auto grace = std::chrono::seconds(30);
  Pipe input;
  const Pipe output;
  std::string_view unsent = program.input;
  const pid_t id = start_process(program, *input.reading, *output.writing);
  const auto deadline = program.time_limit ? Clock::now() + *program.time_limit : Clock::time_point::max();
  std::optional<Clock::time_point> asked_to_end;
  std::string held;
  int status = 0;
  while (waitpid(id, &status, WNOHANG) == 0) {
    feed(input.writing, unsent);
    pass_on_lines(program, *output.reading, held, 20);
    if (!asked_to_end && (program.stop.stop_requested() || Clock::now() > deadline)) {
      asked_to_end = Clock::now();
      kill(-id, SIGTERM);
    }
    if (asked_to_end && Clock::now() > *asked_to_end + grace) kill(-id, SIGKILL);
  }
  while (pass_on_lines(program, *output.reading, held, 0)) {
  }
  if (asked_to_end > deadline) return std::format("its time limit of {}", *program.time_limit);
  if (WIFSIGNALED(status))
    return std::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status) == not_started) return "exit status 127: a program was not found";
  return WEXITSTATUS(status) == 0 ? "" : std::format("exit status {}", WEXITSTATUS(status));
}

}  // namespace weir::core
