#include "tools/conformance/isolation.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "core/support/program.hpp"

namespace weir::conformance {

Child::Child(const std::function<void(const Send&)>& work, bool leads_group) : leads_group_(leads_group) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  id_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (leads_group) setpgid(id_, id_);
  close(ends[id_ == 0 ? 0 : 1]);
  pipe_ = ends[0];
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Nothing of the parent's may be unwound here.
  [&]() noexcept { work([&](const std::string& line) { dprintf(ends[1], "%s\n", line.c_str()); }); }();
  _exit(0);
}

Child::~Child() {
  end();
  close(pipe_);
}

std::optional<std::string> Child::receive(std::chrono::steady_clock::time_point deadline) {
  while (received_.find('\n') == std::string::npos) {
    if (closed_ || std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    pollfd waiting{pipe_, POLLIN, 0};
    if (poll(&waiting, 1, 50) <= 0) continue;
    std::array<char, 4096> chunk{};
    const ssize_t size = read(pipe_, chunk.data(), chunk.size());
    closed_ = size <= 0;
    if (!closed_) received_.append(chunk.data(), static_cast<size_t>(size));
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

std::string Child::end() {
  if (id_ < 0) return "";
  kill(leads_group_ ? -id_ : id_, SIGKILL);
  int status = 0;
  waitpid(std::exchange(id_, -1), &status, 0);
  return closed_ ? core::describe_exit(status) : "";
}

}  // namespace weir::conformance
