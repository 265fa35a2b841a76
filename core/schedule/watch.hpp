// Looks out for what the streams of one source do not tell of: new datasets, and tables that someone has dropped or emptied.
#pragma once

#include "core/schedule/roster.hpp"

namespace weir::core {

class Watch {
 public:
  Watch(Roster& roster, std::string source) : roster_(roster), source_(std::move(source)) {}

  void look_at_source(Session& session);
  void look_at_target(Session& session);

  // Whether the source's datasets have changed since this was last asked. These are safe from any thread.
  bool take_new_listing() { return has_new_listing_.exchange(false); }
  // As an entry of "lag" in `weir status`, without its seconds.
  Json log_sizes() const { return log_sizes_.get(); }

 private:
  Roster& roster_;
  std::string source_;
  std::string listing_;
  Roster::Clock::time_point listing_due_;
  std::atomic<bool> has_new_listing_ = false;
  Locked<Json> log_sizes_;
  std::string last_checked_;
  std::set<std::string> empty_;
};

}  // namespace weir::core
