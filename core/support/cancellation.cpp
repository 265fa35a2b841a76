#include "core/support/cancellation.hpp"

#include <condition_variable>
#include <csignal>

namespace weir::core {

Cancellation::Cancellation(const Cancellation* parent) {
  link_.emplace(parent->token(), [this, parent] { cancel(parent->reason()); });
}

void Cancellation::cancel(const Error& reason) {
  if (const auto first = reason_.lock(); !*first) *first = reason;
  source_.request_stop();
}

bool Cancellation::cancel_if_fails(const std::function<void()>& work) try {
  work();
  return true;
} catch (...) {
  cancel(current_error());
  return false;
}

void Cancellation::throw_if_cancelled() const {
  if (cancelled()) throw reason();
}

void Cancellation::sleep_for(std::chrono::microseconds duration) const {
  sleep_unless_stopped(token(), duration);
  throw_if_cancelled();
}

bool sleep_unless_stopped(const std::stop_token& token, std::chrono::microseconds duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, token, duration, [] { return false; });
  return !token.stop_requested();
}

Cancellation& cancel_on_signals() {
  // Never destroyed: the waiting thread outlives main.
  static auto* const cancellation = new Cancellation;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int number = 0;
    sigwait(&signals, &number);
    // On a thread of its own, since a driver's cancel may hang on the network.
    std::thread([number] {
      cancellation->cancel(
          Error(WEIR_CANCELLED, number == SIGINT ? "cancelled by SIGINT" : "cancelled by SIGTERM"));
    }).detach();
    sigwait(&signals, &number);
    std::_Exit(1);
  }).detach();
  return *cancellation;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return bug_error(error.what());
  }
}

}  // namespace weir::core
