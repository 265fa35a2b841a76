#include "core/support/program.hpp"

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <boost/process.hpp>
#include <weir/text.hpp>

#include <format>

namespace weir::core {
namespace {

namespace asio = boost::asio;
namespace bp = boost::process;

constexpr std::array write_signals{SIGPIPE, SIGXFSZ};

// The child's last step. It gets a process group of its own, and the signals that Weir blocks or ignores.
struct Execute {
  static bp::error_code on_exec_setup(auto& /*launcher*/, auto& /*file*/, const char* const* words) {
    setpgid(0, 0);
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const int signal : write_signals) static_cast<void>(std::signal(signal, SIG_DFL));
    // Boost's own execve() would not search the PATH, or run a script that has no #! line.
    execvp(words[0], const_cast<char* const*>(words));
    return {errno, bp::system_category()};
  }
};

// The process is not open if the program could not be executed.
bp::process start(const Program& program, asio::writable_pipe& input, asio::readable_pipe& output) {
  // Boost makes pipes that another thread's child would inherit.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  bp::process_stdio streams{.in = input, .out = STDERR_FILENO};
  if (program.on_line) streams.out = output;
  if (program.quiet) streams.err = nullptr;
  bp::posix::default_launcher launcher;
  bp::error_code error;
  bp::process child =
      launcher(input.get_executor(), error, program.words[0], std::span(program.words).subspan(1), streams,
               bp::process_start_dir(program.folder), Execute());
  if (launcher.pid < 0) throw std::system_error(error, "cannot start a process");
  return child;
}

void pass_on_lines(const Program& program, asio::readable_pipe& output, std::string& held) {
  asio::async_read_until(output, asio::dynamic_buffer(held), '\n', [&](bp::error_code error, size_t size) {
    if (error) return;
    program.on_line(held.substr(0, size - 1));
    pass_on_lines(program, output, held.erase(0, size));
  });
}

}  // namespace

void set_up_signals() {
  for (const int signal : write_signals) static_cast<void>(std::signal(signal, SIG_IGN));
  // If whoever started Weir ignored it, no exit status could be collected.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
}

std::string describe_exit(int status) {
  return WIFSIGNALED(status) ? std::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                             : std::format("exit status {}", WEXITSTATUS(status));
}

std::string run_to_end(const Program& program) {
  using Clock = std::chrono::steady_clock;
  constexpr auto grace = std::chrono::seconds(30);
  asio::io_context io;
  asio::writable_pipe input(io);
  asio::readable_pipe output(io);
  bp::process child = start(program, input, output);
  // What follows a space may be arguments that were written as part of the name, and a secret among them.
  if (!child.is_open())
    return "exit status 127: cannot start " + shown(program.words[0].substr(0, program.words[0].find(' ')));
  asio::async_write(input, asio::buffer(program.input), [&](bp::error_code, size_t) { input.close(); });
  std::string held;
  if (program.on_line) pass_on_lines(program, output, held);

  const auto deadline = program.time_limit ? Clock::now() + *program.time_limit : Clock::time_point::max();
  std::optional<Clock::time_point> asked_to_end;
  for (const auto keep_waiting = asio::make_work_guard(io); child.running();) {
    io.run_for(std::chrono::milliseconds(20));
    if (!asked_to_end && (program.stop.stop_requested() || Clock::now() > deadline)) {
      asked_to_end = Clock::now();
      kill(-child.id(), SIGTERM);
    }
    if (asked_to_end && Clock::now() > *asked_to_end + grace) kill(-child.id(), SIGKILL);
  }
  io.poll();
  if (asked_to_end > deadline) return std::format("its time limit of {}", *program.time_limit);
  if (child.exit_code() == 127) return "exit status 127: a program was not found";
  return child.native_exit_code() == 0 ? "" : describe_exit(child.native_exit_code());
}

}  // namespace weir::core
