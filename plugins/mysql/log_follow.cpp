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
    return Clock::now() < sweep_due_ || sweep();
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
  // Looks for tables that were made anew without a word in the log, for at most a hundredth of the time.
  bool sweep() {
    const auto start = Clock::now();
    std::map<std::string, std::map<std::string, Creation>> databases;
    for (TableChanges& table : read_.tables_) {
      const std::string& database = table.wanted().schema_name;
      if (!databases.contains(database)) databases[database] = read_.server_.catalog.creations(database);
      if (table.position().creation.is_renewed_in(databases[database][table.wanted().name])) {
        table.out().changed();
        read_.has_changed_ = true;
      }
    }
    sweep_due_ = start + std::max<Clock::duration>(std::chrono::seconds(5), (Clock::now() - start) * 100);
    return !read_.has_changed_;
  }

  Clock::time_point sweep_due_ = Clock::now() + std::chrono::seconds(5);
  LogRead& read_;
  std::optional<std::pair<LogEnd, int64_t>> sighting_;
};

void LogRead::follow() {
  Follower follower(*this);
  if (capture::follow(follower, out_, stops_)) checkpoint_all();
  for (TableChanges& table : tables_) table.zero_dates().report(server_.context());
}

}  // namespace weir::mysql
