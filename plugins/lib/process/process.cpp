#include "plugins/lib/process/process.hpp"

#include <poll.h>
#include <boost/algorithm/string/replace.hpp>
#include <boost/process.hpp>

#include <deque>
#include <format>
#include <thread>

namespace weir::process {
namespace {

namespace asio = boost::asio;
namespace bp = boost::process;
using Clock = std::chrono::steady_clock;

// The child's last step.
struct Execute {
  pid_t group;  // The process group to join, or 0 for one of its own.

  bp::error_code on_exec_setup(auto& launcher, auto& /*file*/, const char* const* words) const {
    // Weir's threads block the signals that stop a run.
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setpgid(0, group);
    bp::error_code error;
    bp::posix::detail::close_all(launcher.fd_whitelist, error);
    // Boost's own execve() would not search the PATH, or run a script that has no #! line.
    execvpe(words[0], const_cast<char* const*>(words), const_cast<char* const*>(launcher.env));
    return {errno, bp::system_category()};
  }
};

class Process {
 public:
  Process(const Launch& launch, const Context& context) : launch_(launch), context_(context) {
    // The guard leads the program's process group, and kills it once the lifeline closes, as it does if Weir
    // is killed.
    guard_ = spawn({"/bin/sh", "-c", R"(trap '' TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0)",
                    "weir-guard", launch.private_folder},
                   {}, "/", 0, {lifeline_, nullptr, nullptr});
    try {
      child_ = spawn(launch.command, launch.environment, context.resolve("."), guard_.id(),
                     {nullptr, output_, log_});
    } catch (...) {
      kill_group();
      throw;
    }
    fcntl(output_.native_handle(), F_SETPIPE_SZ, 1 << 20);
  }

  ~Process() {
    // It gets a moment to close its connections.
    if (!has_exited()) kill(-guard_.id(), SIGTERM);
    for (int waited = 0; waited < 100 && !has_exited(); ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    kill_group();
  }

  size_t read(char* buffer, size_t size) try {
    const size_t got = read_output(buffer, size);
    if (got == 0) check_exit();
    return got;
  } catch (const Error& error) {
    if (error.status() != WEIR_DATA || last_lines_.empty()) throw;
    throw data_error(error.what() + ("; its log ends: " + join(last_lines_, " | ")));
  }

 private:
  bp::process spawn(const std::vector<std::string>& words, const std::map<std::string, std::string>& added,
                    const std::string& folder, pid_t group, bp::process_stdio streams) {
    std::vector<std::string> variables;
    for (const auto& variable : bp::environment::current()) {
      if (!added.contains(variable.key().string())) variables.push_back(variable.string());
    }
    for (const auto& [name, value] : added) variables.push_back(name + "=" + value);
    bp::error_code error;
    bp::process child = bp::posix::default_launcher()(io_, error, words[0], std::span(words).subspan(1),
                                                      streams, bp::process_environment(variables),
                                                      bp::process_start_dir(folder), Execute{group});
    if (!error) return child;
    throw config_error("cannot run " + shown(words[0]) + ": " + error.message() +
                       "; 'command' is a list, of the program and its arguments");
  }

  void kill_group() {
    ignored_ = lifeline_.close(ignored_);
    guard_.wait(ignored_);
  }

  bool has_exited() { return !child_.running(ignored_); }

  void log_line(std::string line) {
    constexpr size_t kept_lines = 5;
    for (const auto& secret : launch_.secrets) boost::replace_all(line, secret, "***");
    line = printable(trimmed(line));
    if (line.empty()) return;
    const bool verbose =
        !launch_.verbose_mark.empty() && line.find(launch_.verbose_mark) != std::string::npos;
    context_.log(verbose ? WEIR_LOG_VERBOSE : WEIR_LOG_INFO, launch_.noun + ": " + line);
    // Only a whole secret is masked, so a line that is cut short might show the start of one.
    last_lines_.push_back(line.size() <= 600 ? line : "(a long line)");
    if (last_lines_.size() > kept_lines) last_lines_.pop_front();
  }

  void read_log() {
    constexpr size_t max_line_bytes = size_t{1} << 20U;
    std::array<char, 16'384> chunk{};
    const size_t size = log_.read_some(asio::buffer(chunk), ignored_);
    held_.append(chunk.data(), size);
    for (size_t end = held_.find('\n'); end != std::string::npos; end = held_.find('\n')) {
      log_line(held_.substr(0, end));
      held_.erase(0, end + 1);
    }
    if (size == 0 || held_.size() > max_line_bytes) log_line(std::exchange(held_, ""));
    if (size == 0) log_.close();
  }

  void check_timeout(Clock::time_point silent_since) const {
    context_.throw_if_cancelled();
    if (Clock::now() - silent_since < launch_.idle_timeout) return;
    throw data_error(std::format("the {} has sent nothing for {:g}s; raise 'idle_timeout' if it needs longer",
                                 launch_.noun, std::chrono::duration<double>(launch_.idle_timeout).count()));
  }

  size_t read_output(char* buffer, size_t size) {
    constexpr std::chrono::milliseconds tick(100);
    for (auto silent_since = Clock::now(), idle_at = silent_since + tick;;) {
      // Something that the program started may keep its output open.
      const bool exited = has_exited();
      std::array<pollfd, 2> waiting{
          {{output_.native_handle(), POLLIN, 0}, {log_.native_handle(), POLLIN, 0}}};
      const int ready = poll(waiting.data(), waiting.size(), static_cast<int>(tick.count()));
      if (waiting[1].revents != 0) read_log();
      check_timeout(silent_since);
      if (waiting[0].revents != 0) return output_.read_some(asio::buffer(buffer, size), ignored_);
      if (exited && ready == 0) return 0;
      if (Clock::now() < idle_at) continue;
      const auto before = Clock::now();
      launch_.on_idle();
      // The time that Weir takes is not the program's.
      silent_since += Clock::now() - before;
      idle_at = Clock::now() + tick;
    }
  }

  void check_exit() {
    const auto silent_since = Clock::now();
    for (bool exited = false, logged = true; !exited || logged;) {
      exited = has_exited();
      pollfd waiting{log_.native_handle(), POLLIN, 0};
      logged = poll(&waiting, 1, exited ? 0 : 2) > 0;
      if (logged) read_log();
      check_timeout(silent_since);
    }
    log_line(std::exchange(held_, ""));
    const char* how = WIFSIGNALED(child_.native_exit_code()) ? "was ended by signal" : "exited with status";
    if (child_.exit_code() != 0)
      throw data_error(std::format("the {} {} {}", launch_.noun, how, child_.exit_code()));
  }

  const Launch& launch_;
  const Context& context_;
  asio::io_context io_;
  asio::writable_pipe lifeline_{io_};
  asio::readable_pipe output_{io_};
  asio::readable_pipe log_{io_};
  bp::process guard_{io_};
  bp::process child_{io_};  // If it has left the guard's group, its destructor kills it.
  bp::error_code ignored_;
  std::string held_;  // The start of the log's next line.
  std::deque<std::string> last_lines_;
};

}  // namespace

void run(const Launch& launch, const Context& context, const std::function<void(OutputReader)>& consume) {
  Process process(launch, context);
  consume([&](char* buffer, size_t size) { return process.read(buffer, size); });
}

}  // namespace weir::process
