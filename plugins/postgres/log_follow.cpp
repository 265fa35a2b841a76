// The part of a read that has no end. It goes by the catalog as the read found it, so it stops at the first sign
// that a table has changed, and leaves it to the next read to find out how.
#include "plugins/postgres/log_read.hpp"

namespace weir::postgres {

using std::chrono::milliseconds;

void LogRead::follow(CatalogWatch& watch, const Output& out) {
  constexpr milliseconds busy_pace(50);
  constexpr milliseconds quiet_pace(500);
  constexpr milliseconds between_looks(1000);
  auto last_event = Clock::now();
  auto last_change = last_event;
  auto last_look = last_event;
  milliseconds pace = busy_pace;
  while (transaction_ || !stops_) {
    const auto message = stream_->next_within(pace);
    if (message && !take_if_unchanged(*message, watch)) return;
    if (transaction_) continue;
    const auto now = Clock::now();
    if (!touched_.empty()) last_change = now;
    pace = now - last_change < between_looks ? busy_pace : quiet_pace;
    if (now - last_look >= between_looks) {
      last_look = now;
      if (!look_at_server(watch)) return;
    }
    if (sighting_ && reached_ >= sighting_->first) {
      as_of_ = std::max(as_of_, std::exchange(sighting_, std::nullopt)->second);
      checkpoint(out);
    } else if (now - last_event < pace) {
      continue;
    } else {
      touched_.empty() ? out.idle() : checkpoint(out);
    }
    last_event = now;
  }
  checkpoint_all(out);
}

// The server describes a table again before its first change after a migration.
bool LogRead::take_if_unchanged(const message::Any& message, CatalogWatch& watch) {
  const auto* relation = std::get_if<message::Relation>(&message);
  if (relation != nullptr && by_oid_.contains(relation->table) && watch.has_changed(relation->table)) {
    for (const TableChanges* table : readers_of(relation->table)) table->report_change();
    return false;
  }
  take(message);
  if (!has_given_up_) return true;
  for (const TableChanges* table : touched_) {
    if (table->has_given_up()) table->report_change();
  }
  return false;
}

bool LogRead::look_at_server(CatalogWatch& watch) {
  const int64_t time = now_micros();
  const Lsn end = parse_lsn(slot_.primary().connection().value("SELECT pg_current_wal_flush_lsn()")).value();
  if (!sighting_) sighting_.emplace(end, time);
  stream_->ask_for_keepalive();
  const auto changed = watch.sweep(reached_);
  for (const uint32_t oid : changed) {
    for (const TableChanges* table : readers_of(oid)) table->report_change();
  }
  return changed.empty();
}

}  // namespace weir::postgres
