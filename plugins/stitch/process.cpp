#include "plugins/stitch/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <format>
#include <thread>

namespace weir::stitch {
namespace {

using Clock = std::chrono::steady_clock;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw retry_error(std::string("cannot make a pipe: ") + std::strerror(errno));
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
  }
  Descriptor out;
  Descriptor in;
};

std::vector<char*> as_pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(std::string(*entry, std::strcspn(*entry, "=")))) all.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) all.push_back(name + "=" + value);
  return all;
}

// `group` is the process group to join, or 0 for one of its own.
pid_t spawn(std::vector<std::string> command, std::vector<std::string> environment, const std::string& folder,
            pid_t group, std::array<int, 3> streams) {
  constexpr long close_range_call = 436;
  constexpr unsigned close_on_exec = 4;
  const auto arguments = as_pointers(command);
  const auto variables = as_pointers(environment);
  Pipe failure;
  const pid_t child = fork();
  if (child == 0) {
    // Weir's threads block the signals that stop a run.
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setpgid(0, group);
    for (int stream = 0; stream < 3; ++stream) dup2(streams[static_cast<size_t>(stream)], stream);
    syscall(close_range_call, 3U, ~0U, close_on_exec);
    if (chdir(folder.c_str()) == 0) execvpe(arguments[0], arguments.data(), variables.data());
    const int cause = errno;
    _exit(write(failure.in.get(), &cause, sizeof cause) > 0 ? 127 : 126);
  }
  int cause = errno;
  failure.in = Descriptor();
  if (child > 0 && ::read(failure.out.get(), &cause, sizeof cause) <= 0) return child;
  if (child > 0) waitpid(child, nullptr, 0);
  throw config_error("cannot run " + shown(command.front()) + ": " + std::strerror(cause) +
                     "; 'command' is a list, of the program and its arguments");
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Process::Process(Launch launch, const std::string& private_folder, Context context)
    : launch_(std::move(launch)), context_(std::move(context)) {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  Pipe lifeline;
  Pipe output;
  Pipe log;
  fcntl(output.out.get(), F_SETPIPE_SZ, 1 << 20);
  // A guard leads the tap's process group, and ends it once its own input closes, which a kill of Weir does
  // too.
  guard_ = spawn({"/bin/sh", "-c", R"(trap '' TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0)", "weir-guard",
                  private_folder},
                 environment_with({}), "/", 0, {lifeline.out.get(), nothing.get(), nothing.get()});
  lifeline_ = std::move(lifeline.in);
  try {
    tap_ = spawn(launch_.command, environment_with(launch_.environment), context_.resolve("."), guard_,
                 {nothing.get(), output.in.get(), log.in.get()});
  } catch (const Error&) {
    lifeline_ = Descriptor();
    waitpid(guard_, nullptr, 0);
    throw;
  }
  output_ = std::move(output.out);
  log_ = std::move(log.out);
}

Process::~Process() {
  // A moment to close its connections.
  if (!has_exited()) kill(-guard_, SIGTERM);
  for (int waited = 0; waited < 100 && !has_exited(); ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  lifeline_ = Descriptor();
  waitpid(guard_, nullptr, 0);
  if (has_exited()) return;
  kill(tap_, SIGKILL);
  waitpid(tap_, nullptr, 0);
}

bool Process::has_exited() {
  int status = 0;
  if (!status_ && waitpid(tap_, &status, WNOHANG) != 0) status_ = status;
  return status_.has_value();
}

void Process::log_line(std::string line) {
  constexpr size_t kept_lines = 5;
  for (const auto& secret : launch_.secrets) {
    for (size_t at = line.find(secret); at != std::string::npos; at = line.find(secret, at + 3))
      line.replace(at, secret.size(), "***");
  }
  line = printable(trimmed(line));
  if (line.empty()) return;
  context_.log(line.find("METRIC") != std::string::npos ? WEIR_LOG_VERBOSE : WEIR_LOG_INFO, "tap: " + line);
  // A line that is cut might show the start of a secret, which only the whole of it is masked by.
  last_lines_.push_back(line.size() <= 600 ? line : "(a long line)");
  if (last_lines_.size() > kept_lines) last_lines_.pop_front();
}

void Process::take_log() {
  constexpr size_t longest_line = size_t{1} << 20U;
  std::array<char, 16'384> chunk{};
  const ssize_t size = ::read(log_.get(), chunk.data(), chunk.size());
  if (size > 0) unfinished_line_.append(chunk.data(), static_cast<size_t>(size));
  for (size_t end = unfinished_line_.find('\n'); end != std::string::npos;
       end = unfinished_line_.find('\n')) {
    log_line(unfinished_line_.substr(0, end));
    unfinished_line_.erase(0, end + 1);
  }
  if (size <= 0 || unfinished_line_.size() > longest_line) log_line(std::exchange(unfinished_line_, ""));
  if (size <= 0) log_ = Descriptor();
}

void Process::check_patience() const {
  context_.throw_if_cancelled();
  if (Clock::now() - silent_since_ < launch_.longest_silence) return;
  throw data_error(std::format("the tap has sent nothing for {:g}s; raise 'idle_timeout' if it needs longer",
                               std::chrono::duration<double>(launch_.longest_silence).count()));
}

size_t Process::read(char* buffer, size_t size, const std::function<void()>& on_idle) {
  constexpr std::chrono::milliseconds tick(100);
  silent_since_ = Clock::now();
  for (auto idle_at = silent_since_ + tick;;) {
    // A program that the tap started may keep its output open.
    const bool exited = has_exited();
    std::array<pollfd, 2> waiting{{{output_.get(), POLLIN, 0}, {log_.get(), POLLIN, 0}}};
    const int ready = poll(waiting.data(), waiting.size(), static_cast<int>(tick.count()));
    if (waiting[1].revents != 0) take_log();
    check_patience();
    if (waiting[0].revents != 0)
      return static_cast<size_t>(std::max<ssize_t>(0, ::read(output_.get(), buffer, size)));
    if (exited && ready == 0) return 0;
    if (Clock::now() < idle_at) continue;
    const auto before = Clock::now();
    on_idle();
    // The time that Weir takes is not the tap's.
    silent_since_ += Clock::now() - before;
    idle_at = Clock::now() + tick;
  }
}

void Process::finish() {
  silent_since_ = Clock::now();
  for (bool exited = false, logged = true; !exited || logged;) {
    exited = has_exited();
    pollfd waiting{log_.get(), POLLIN, 0};
    logged = poll(&waiting, 1, exited ? 0 : 2) > 0;
    if (logged) take_log();
    check_patience();
  }
  log_line(std::exchange(unfinished_line_, ""));
  if (WIFSIGNALED(*status_))
    throw data_error(std::format("the tap was ended by signal {}", WTERMSIG(*status_)));
  if (WEXITSTATUS(*status_) != 0)
    throw data_error(std::format("the tap exited with status {}", WEXITSTATUS(*status_)));
}

std::string Process::last_words() const {
  return last_lines_.empty() ? "" : "; its log ends: " + join(last_lines_, " | ");
}

}  // namespace weir::stitch
