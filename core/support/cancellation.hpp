// Stopping work: by a signal, by a deadline, or because another thread of the same job failed.
#pragma once

#include <weir/error.hpp>

#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "core/support/locked.hpp"

namespace weir::core {

using OnCancel = std::stop_callback<std::function<void()>>;

class Cancellation {
 public:
  Cancellation() = default;
  // Is also cancelled with its parent.
  explicit Cancellation(const Cancellation* parent);

  // The first reason is kept.
  void cancel(const Error& reason);
  // Runs `work`. If that throws, it cancels with the failure as the reason, and returns false.
  bool cancel_if_fails(const std::function<void()>& work);
  bool cancelled() const { return source_.stop_requested(); }
  Error reason() const { return reason_.get().value_or(cancelled_error()); }
  void throw_if_cancelled() const;
  std::stop_token token() const { return source_.get_token(); }
  // Throws if it is cancelled meanwhile.
  void sleep_for(std::chrono::microseconds duration) const;

 private:
  std::stop_source source_;
  Locked<std::optional<Error>> reason_;
  std::optional<OnCancel> link_;
};

// False if `token` was stopped first.
bool sleep_unless_stopped(const std::stop_token& token, std::chrono::microseconds duration);

// Cancelled by the first SIGINT or SIGTERM; a second one ends the process. Call it before any thread starts.
Cancellation& cancel_on_signals();

// The exception being handled, as an Error.
Error current_error();

}  // namespace weir::core
