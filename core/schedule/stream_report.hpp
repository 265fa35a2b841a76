// Sums up what the streams have done in the last few seconds as one run, and records that.
#pragma once

#include "core/schedule/roster.hpp"
#include "core/schedule/sessions.hpp"

namespace weir::core {

// Often enough for `status` to tell a quiet source from a follower that has died.
inline constexpr std::chrono::minutes record_every(1);

class StreamReport {
 public:
  StreamReport(Sessions& sessions, Roster& roster, const Cancellation& stop)
      : sessions_(sessions), roster_(roster), stop_(stop) {}

  // The run's JSON, if there is news to tell. `error` is that of any stream, and `pause` the least until the next.
  std::optional<Json> take(const std::optional<Error>& error, std::chrono::microseconds pause, bool is_last);

 private:
  using Clock = Roster::Clock;

  void add_datasets(RunResult& run, const std::vector<News>& news) const;
  void record(RunResult& run);

  Sessions& sessions_;
  Roster& roster_;
  const Cancellation& stop_;
  std::unique_ptr<Session> session_;
  bool has_failed_ = false;
  Clock::time_point report_due_ = Clock::now();
  Clock::time_point record_due_ = report_due_;
  int64_t reported_at_ = now_micros();
};

}  // namespace weir::core
