#include "core/loader/watchdog.hpp"

#include <weir/plugin.h>

#include <format>

#include "core/support/cancellation.hpp"
#include "core/support/log.hpp"

namespace weir::core {

using std::chrono::seconds;

Watchdog::Call::Call(Watchdog& watchdog, std::function<std::string()> describe)
    : watchdog_(watchdog), describe_(std::move(describe)) {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.calls_.push_back(this);
}

Watchdog::Call::~Call() {
  const std::scoped_lock lock(watchdog_.mutex_);
  watchdog_.calls_.remove(this);
}

void Watchdog::Call::pause_for(const std::function<void()>& work) {
  is_paused_ = true;
  const std::unique_ptr<Call, void (*)(Call*)> resume(this, [](Call* call) {
    call->silent_since_ = Clock::now();
    call->is_paused_ = false;
  });
  work();
}

Watchdog::Watchdog()
    : watcher_([this](const std::stop_token& stop) {
        while (sleep_unless_stopped(stop, seconds(1))) check_calls();
      }) {}

void Watchdog::give_up_after(seconds grace, std::function<void(const std::string&)> end) {
  const std::scoped_lock lock(mutex_);
  deadline_ = {Clock::now(), grace, std::move(end)};
}

void Watchdog::check_calls() {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  for (Call* call : calls_) {
    if (call->is_paused_) continue;
    const auto since = call->silent_since_.load();
    if (deadline_ && now - std::max(since, deadline_->since) > deadline_->grace)
      deadline_->end(call->describe_() + ", which does not answer the cancel");
    // After 10 s, and then each time that the wait has doubled.
    if (now - since < std::max<Clock::duration>(seconds(10), 2 * (std::max(call->logged_at_, since) - since)))
      continue;
    call->logged_at_ = now;
    log(WEIR_LOG_INFO, std::format("{} ({}s so far)", call->describe_(), (now - since) / seconds(1)));
  }
}

}  // namespace weir::core
