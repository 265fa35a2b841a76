// Keeps a follower's record in the target up to date, and carries requests and answers through it.
#pragma once

#include "core/schedule/hand_over.hpp"
#include "core/schedule/roster.hpp"

namespace weir::core {

class Presence {
 public:
  Presence(const Manifest& manifest, const Filter& filter, Roster& roster)
      : manifest_(manifest), filter_(filter), roster_(roster) {}

  // Until no other follower has any of its datasets. Whatever keeps it from looking, the first run reports.
  void wait_for_its_turn(Session& session) const;
  // Looks for a request. It writes the record if there is news, or if that is older than `every`.
  void sign_in(Session& session, std::chrono::microseconds every);
  void sign_out(Session& session);

  // These are safe from any thread.
  std::optional<Request> take_request() { return request_.take(); }
  void answer(const std::string& id, Json run) { answer_.set({id, std::move(run)}); }
  int64_t rows_per_second() const { return rows_per_second_; }

 private:
  void measure_rate(std::chrono::microseconds every);
  void pass_on(FollowerRecord& record);

  const Manifest& manifest_;
  const Filter& filter_;
  Roster& roster_;
  std::string scope_ = follower_scope(filter_);
  bool has_signed_in_ = false;
  std::string taken_;  // The id of the last request.
  int64_t answered_at_ = 0;
  Locked<std::optional<Request>> request_;
  Locked<std::pair<std::string, Json>> answer_;
  std::deque<std::pair<int64_t, int64_t>> rows_;  // Times, with the rows streamed until then.
  std::atomic<int64_t> rows_per_second_ = 0;
};

}  // namespace weir::core
