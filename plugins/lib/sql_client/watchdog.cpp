#include "plugins/lib/sql_client/watchdog.hpp"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <sys/stat.h>
#include <condition_variable>
#include <filesystem>
#include <future>
#include <weir/values.hpp>

namespace weir {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

constexpr std::chrono::milliseconds tick(500);
constexpr seconds patience(10);
// For the server to answer the cancel.
constexpr seconds grace(2);

}  // namespace

std::map<uint64_t, int> open_sockets() {
  std::map<uint64_t, int> sockets;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unknown)) {
    const int descriptor = parse_number<int>(entry.path().filename().string()).value_or(-1);
    struct stat facts{};
    if (fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode)) sockets.emplace(facts.st_ino, descriptor);
  }
  return sockets;
}

Watchdog::Watchdog(Context context, const std::vector<int>& sockets) : context_(std::move(context)) {
  for (const int socket : sockets) sockets_.push_back(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (!sockets_.empty()) watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

Watchdog::~Watchdog() {
  watcher_ = {};
  for (const int socket : sockets_) close(socket);
}

void Watchdog::set_probe(Probe probe) {
  const std::scoped_lock lock(probe_mutex_);
  probe_ = std::move(probe);
}

void Watchdog::set_probe_by_query(std::function<std::vector<std::string>()> ask) {
  set_probe([this, ask = std::move(ask), refusals = 0]() mutable {
    try {
      const auto row = ask();
      refusals = 0;
      if (!row.at(1).empty())
        context_.log(WEIR_LOG_INFO, "it waits for the transaction of the server's process " + row[1]);
      return row[0] == "1";
    } catch (const Error& error) {
      if (error.status() == WEIR_CANCELLED) return true;
      context_.log(WEIR_LOG_INFO,
                   std::string("cannot ask the server whether it is at work: ") + error.what());
      // A server that is full is there. One that refuses, as after a change of password, gets some minutes.
      constexpr int most_refusals = 5;
      if (lower_case(error.what()).find("too many") != std::string::npos) return true;
      return error.status() != WEIR_RETRY && ++refusals <= most_refusals;
    }
  });
}

std::string Watchdog::verdict() const {
  return is_cut_ ? "nothing has come from the server, and it is not at work on the request; a proxy or a "
                   "firewall between may have stopped forwarding"
                 : "";
}

// A proxy still takes small messages, such as a request for a keepalive, so what is sent counts only in bulk.
uint64_t Watchdog::progress() const {
  uint64_t steps = calls_;
  for (const int socket : sockets_) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    steps += info.tcpi_bytes_received + (info.tcpi_bytes_acked >> 16U);
  }
  return steps;
}

bool Watchdog::is_at_work() {
  const std::scoped_lock lock(probe_mutex_);
  return !probe_ || probe_();
}

void Watchdog::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  std::future<bool> answer;
  uint64_t seen = 0;
  auto silent_since = Clock::now();
  auto uncancelled_at = silent_since;
  auto probe_due = silent_since;
  int doubts = 0;
  while (!sleeper.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) {
    const auto now = Clock::now();
    if (!context_.cancelled()) uncancelled_at = now;
    const uint64_t steps = waits_ ? progress() : 0;
    if (steps == 0 || std::exchange(seen, steps) != steps) {
      silent_since = now;
      probe_due = now + patience;
      doubts = 0;
    }
    if (answer.valid() && answer.wait_for(seconds(0)) == std::future_status::ready) {
      // Its answer may have been on the way at the first look.
      doubts = answer.get() ? 0 : doubts + 1;
      probe_due = now + (doubts > 0 ? patience / 2
                                    : std::clamp<Clock::duration>(now - silent_since, patience, seconds(60)));
    }
    if (doubts > 1 || now - std::max(silent_since, uncancelled_at) > grace) break;
    if (!answer.valid() && now >= probe_due)
      answer = std::async(std::launch::async, [this] { return is_at_work(); });
  }
  if (stop.stop_requested()) return;
  is_cut_ = true;
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
}

}  // namespace weir
