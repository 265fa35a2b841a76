#include "plugins/postgres/primary.hpp"

#include <thread>

namespace weir::postgres {

bool Primary::is_another() {
  if (!is_another_) is_another_ = source_.value("SELECT pg_is_in_recovery()") == "t";
  return *is_another_;
}

Connection& Primary::connection() {
  if (!is_another()) return source_;
  if (own_) return *own_;
  if (!is_named()) throw config_error("the server is a standby; give its primary's URL as 'primary'");
  Connection& primary = own_.emplace(address_, source_.context());
  const std::string identity =
      "SELECT system_identifier, current_database(), pg_is_in_recovery() FROM pg_control_system()";
  auto expected = source_.row(identity);
  expected.back() = "f";
  if (primary.row(identity) == expected) return primary;
  own_.reset();
  throw config_error("primary: it is not the same database on the primary of the server that 'url' names");
}

void Primary::write(const std::string& statement) {
  connection().execute(statement);
  if (is_another()) await_replay(flush_log());
}

void Primary::await_replay(Lsn place) {
  for (std::chrono::milliseconds pause(1); is_another();
       pause = std::min(pause * 2, std::chrono::milliseconds(200))) {
    const auto replayed =
        parse_lsn(source_.value("SELECT pg_last_wal_replay_lsn() WHERE pg_is_in_recovery()"));
    if (!replayed) throw retry_error("the standby has been promoted");
    if (*replayed >= place) return;
    std::this_thread::sleep_for(pause);
  }
}

Lsn Primary::flush_log() {
  const auto flushed = parse_lsn(connection().value(
      "SELECT lsn FROM pg_current_wal_flush_lsn() AS lsn WHERE lsn = pg_current_wal_insert_lsn()"));
  return flushed ? *flushed : mark_log(connection());
}

}  // namespace weir::postgres
