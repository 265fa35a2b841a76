// What a follower keeps in the target while it runs. By this other commands learn how it is doing, and reach it.
#pragma once

#include "core/plan/discovery.hpp"

namespace weir::core {

// Tells a group from those of other sources.
inline std::string group_id(const std::string& group, const std::string& source) {
  return group.empty() ? "" : dataset_label(group, source);
}

// Times are microseconds since 1970.
struct StreamHealth {
  // By group_id: its streamed datasets have all that the source had at that time.
  std::map<std::string, int64_t> current_at;
  // The members that are not among those, by scope, each with its phase, or "" if it has left its group.
  std::map<std::string, std::string> apart;
  int64_t rows_per_second = 0;
};

// Names a process in a request. Only on its own machine can one tell whether it still runs.
Json this_process();
bool runs_here(const Json& process);

struct FollowerRecord {
  int64_t generation = 0;
  std::vector<std::string> datasets;  // Of its filter.
  std::string shard;
  std::string manifest;  // See Manifest::public_version.
  std::string machine;
  int process = 0;  // 0 once it has stopped.
  int64_t seen_at = 0;
  int64_t seen_every = 0;
  StreamHealth health;
  Json request;  // Of another process, which waits for the answer and then removes both.
  Json answer;

  // Says that this process is the follower, and is at work now.
  void sign(std::chrono::microseconds every);
  bool is_alive() const;
  bool is_running_here() const;
  bool is_this_process() const;
  // How long it may be silent.
  int64_t patience() const { return (2 * seen_every) + (10 * micros_per_second); }
  Scope to_scope(const std::string& name) const;
};

// Followers that have different filters have different ones.
std::string follower_scope(const Filter& filter);
bool is_follower_scope(const Scope& scope);
FollowerRecord parse_follower(const Scope& scope);
// An empty one if none is stored.
FollowerRecord load_follower(TargetHandle& target, const std::string& scope);

}  // namespace weir::core
