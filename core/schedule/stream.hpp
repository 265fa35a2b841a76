// Follows one group on a thread of its own, with connections that stay open.
#pragma once

#include "core/engine/group_read.hpp"
#include "core/schedule/roster.hpp"
#include "core/schedule/sessions.hpp"

namespace weir::core {

class Stream {
 public:
  // It runs until `stop` is cancelled.
  Stream(std::string group, std::string source, Sessions& sessions, Roster& roster, const Cancellation& stop);

  // Why it is not running, unless that looks like passing.
  std::optional<Error> error() const { return error_.get(); }

 private:
  using Clock = Roster::Clock;

  void run();
  // False if there is no member to read.
  bool read_once();
  void plan(const std::set<std::string>& names);
  void leave_long_counts_to_errands(int64_t now);
  void read(int64_t now);
  void note_commit(const std::vector<DatasetResult*>& members, int64_t as_of, bool caught_up);
  void go_on_without(const MemberFailure& failure);
  void hand_back(const std::string& name, bool is_behind);
  void set_error(const std::optional<Error>& error);
  void start_afresh(const Error& error);

  std::string group_;
  std::string source_;
  Sessions& sessions_;
  Roster& roster_;
  const Cancellation& stop_;
  std::string label_ = sessions_.manifest().name + ": " + group_;

  std::unique_ptr<Session> session_;
  std::map<std::string, DatasetPlan> plans_;  // Of the members. They belong to the session.
  std::vector<SelectedDataset> selected_;
  bool counts_ = true;
  std::set<std::string> sent_to_count_;
  int failures_ = 0;  // Since it last caught up.
  Clock::time_point began_;
  std::atomic<Clock::time_point> joins_from_;
  Locked<std::optional<Error>> error_;
  std::jthread thread_;
};

}  // namespace weir::core
