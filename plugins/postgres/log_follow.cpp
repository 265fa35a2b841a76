// The part of a read that has no end. It goes by the catalog as the read found it, so it stops at the first sign
// that a table has changed, and leaves it to the next read to find out how.
#include "plugins/lib/capture/follow.hpp"
#include "plugins/postgres/log_read.hpp"

namespace weir::postgres {

class LogRead::Follower final : public capture::FollowedLog {
 public:
  Follower(LogRead& read, CatalogWatch& watch, const Output& out) : read_(read), watch_(watch), out_(out) {}

  // The server describes a table again before its first change after a migration.
  bool take_next(std::chrono::milliseconds patience) override {
    const auto message = read_.stream_->next_within(patience);
    if (!message) return true;
    const auto* relation = std::get_if<message::Relation>(&*message);
    if (relation != nullptr && read_.by_oid_.contains(relation->table) &&
        watch_.has_changed(relation->table)) {
      for (const TableChanges* table : read_.readers_of(relation->table)) table->report_change();
      return false;
    }
    read_.take(*message);
    if (!read_.has_given_up_) return true;
    for (const TableChanges* table : read_.touched_) {
      if (table->has_given_up()) table->report_change();
    }
    return false;
  }

  bool look_at_server() override {
    const int64_t time = now_micros();
    const Lsn end =
        parse_lsn(read_.slot_.primary().connection().value("SELECT pg_current_wal_flush_lsn()")).value();
    if (!sighting_) sighting_.emplace(end, time);
    read_.stream_->ask_for_keepalive();
    const auto changed = watch_.sweep(read_.reached_);
    for (const uint32_t oid : changed) {
      for (const TableChanges* table : read_.readers_of(oid)) table->report_change();
    }
    return changed.empty();
  }

  std::optional<int64_t> pass_sighting() override {
    if (!sighting_ || read_.reached_ < sighting_->first) return std::nullopt;
    return std::exchange(sighting_, std::nullopt)->second;
  }

  bool is_in_transaction() const override { return read_.transaction_.has_value(); }
  bool has_changes() const override { return !read_.touched_.empty(); }

  void checkpoint(int64_t as_of) override {
    read_.as_of_ = std::max(read_.as_of_, as_of);
    read_.checkpoint(out_);
  }

 private:
  LogRead& read_;
  CatalogWatch& watch_;
  const Output& out_;
  std::optional<std::pair<Lsn, int64_t>> sighting_;
};

void LogRead::follow(CatalogWatch& watch, const Output& out) {
  Follower follower(*this, watch, out);
  if (capture::follow(follower, out, stops_)) checkpoint_all(out);
}

}  // namespace weir::postgres
