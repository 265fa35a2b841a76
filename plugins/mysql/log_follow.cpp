// The part of a read that has no end.
#include "plugins/lib/capture/follow.hpp"
#include "plugins/mysql/log_read.hpp"

namespace weir::mysql {

class LogRead::Follower final : public capture::FollowedLog {
 public:
  explicit Follower(LogRead& read) : read_(read) {}

  // A heartbeat comes sooner than any patience ends.
  bool take_next(std::chrono::milliseconds /*patience*/) override {
    read_.take_next_event();
    return !read_.has_changed_;
  }

  bool look_at_server() override {
    const int64_t time = now_micros();
    if (!sighting_) sighting_.emplace(read_.binlog_.end(), time);
    for (TableChanges& table : read_.tables_) {
      if (table.ask_to_mend()) read_.touch(table);
    }
    return true;
  }

  std::optional<int64_t> pass_sighting() override {
    if (!sighting_ || !read_.has_reached(sighting_->first)) return std::nullopt;
    return std::exchange(sighting_, std::nullopt)->second;
  }

  bool is_in_transaction() const override { return read_.is_in_transaction(); }
  bool has_changes() const override { return !read_.touched_.empty(); }

  void checkpoint(int64_t as_of) override {
    read_.as_of_ = std::max(read_.as_of_, as_of);
    read_.checkpoint();
  }

 private:
  LogRead& read_;
  std::optional<std::pair<LogEnd, int64_t>> sighting_;
};

void LogRead::follow() {
  Follower follower(*this);
  if (capture::follow(follower, out_, stops_)) checkpoint_all();
  for (TableChanges& table : tables_) table.zero_dates().report(server_.context());
}

}  // namespace weir::mysql
