#include "plugins/mysql/snapshots.hpp"

#include <format>
#include <future>

#include "plugins/mysql/log_stream.hpp"

namespace weir::mysql {
namespace {

using std::chrono::milliseconds;

void run_on_each(const Snapshots::Readers& readers, const char* statement) {
  for (Connection* reader : readers) reader->rows(statement);
}

LogPlace snapshot_place(Connection& reader) {
  const Rows status = reader.rows("SHOW STATUS LIKE 'binlog_snapshot%'");
  return {status.at(0).at(1), parse_number<uint64_t>(status.at(1).at(1)).value()};
}

}  // namespace

// A transaction is in the log before it can be seen, and owns its id until it can.
std::optional<LogEnd> Snapshots::open_if_quiet(const Readers& readers) {
  if (binlog_->flavour() == Flavour::mariadb) return open_on_mariadb(readers, false);
  const LogPlace before = binlog_->place();
  if (!connection_.value("SELECT @@global.gtid_owned").empty()) return std::nullopt;
  run_on_each(readers, mysql_sql::begin_snapshot);
  LogEnd end = binlog_->end();
  return end.place == before ? std::optional(std::move(end)) : std::nullopt;
}

// BINLOG_GTID_POS would read up to a gigabyte of the log for each snapshot. This reads what has just been written.
std::optional<LogEnd> Snapshots::open_on_mariadb(const Readers& readers, bool is_locked) {
  const LogPlace before = binlog_->place();
  // The commit of an XA transaction can be in the log of a snapshot that lacks its rows.
  const bool minds_xa = !is_locked && may_lock_;
  if (minds_xa && !connection_.rows("XA RECOVER").empty()) return std::nullopt;
  LogEnd end = binlog_->end();
  run_on_each(readers, mysql_sql::begin_snapshot);
  const LogPlace place = snapshot_place(*readers.front());
  if (place < end.place || (!is_locked && snapshot_place(*readers.back()) != place)) return std::nullopt;
  end.place = place;
  if (place == before) return end;
  for (LogStream stream(*binlog_, before); stream.place() < place;) {
    const LogEvent event = stream.next();
    if (event.type != EventType::mariadb_gtid) continue;
    const auto start = TransactionStart::parse(event);
    if (minds_xa && start.is_xa) return std::nullopt;
    end.gtids.add(start.gtid);
  }
  return end;
}

// FLUSH TABLES ... WITH READ LOCK would also wait for long queries, and keep others waiting even after it gave up.
bool Snapshots::lock(const Tables& tables) try {
  if (!locker_) {
    locker_ = connection_.another();
    locker_->rows("SET lock_wait_timeout = 2");
  }
  // The server's own timeout counts whole seconds.
  auto locked = std::async(std::launch::async, [&] {
    locker_->rows("LOCK TABLES " +
                  join(tables, ", ", [](const TableName& one) { return one.sql() + " READ"; }));
  });
  if (locked.wait_for(patience_) == std::future_status::ready) {
    locked.get();
    return true;
  }
  connection_.rows_if_allowed(std::format("KILL {}", locker_->id()));
  locked.wait();
  locker_.reset();
  return false;
} catch (const ServerError& error) {
  if (error.status() != WEIR_CONFIG || error.code == ServerError::no_such_table) throw;
  locker_.reset();
  return may_lock_ = false;
}

std::optional<LogEnd> Snapshots::open_under_lock(const Readers& readers, const Tables& tables) {
  if (!may_lock_ || !lock(tables)) return std::nullopt;
  // Should anything fail, closing it lets go of the lock.
  auto locker = std::move(locker_);
  std::optional<LogEnd> end;
  if (binlog_ != nullptr && binlog_->flavour() == Flavour::mariadb) {
    end = open_on_mariadb(readers, true);
  } else {
    run_on_each(readers, mysql_sql::begin_snapshot);
    end = binlog_ != nullptr ? binlog_->end() : LogEnd();
  }
  locker->rows("UNLOCK TABLES");
  locker_ = std::move(locker);
  return end;
}

std::optional<LogEnd> Snapshots::try_to_open(const Readers& readers, const Tables& tables) {
  std::optional<LogEnd> end;
  for (int i = 0; i < quiet_tries_ && binlog_ != nullptr && !end; ++i) {
    std::this_thread::sleep_for(milliseconds(i));
    end = open_if_quiet(readers);
  }
  if (end) return end;
  end = open_under_lock(readers, tables);
  // A server that was too busy for one table is likely to be so for the next.
  if (end) quiet_tries_ = 1;
  if (!end) run_on_each(readers, "COMMIT");
  return end;
}

LogEnd Snapshots::open(Readers& readers, const Tables& tables, const std::function<void()>& while_waiting) {
  for (int tries = 1;; ++tries) {
    const bool could_lock = may_lock_;
    if (auto end = try_to_open(readers, tables)) return std::move(*end);
    if (binlog_->flavour() == Flavour::mariadb && (readers.size() > 1 || could_lock != may_lock_)) {
      readers.resize(1);
      continue;
    }
    if (!may_lock_ && binlog_->flavour() == Flavour::mysql) {
      throw config_error("the server is too busy for a snapshot without a moment's lock; " +
                         binlog_->grant("LOCK TABLES", identifier(tables.front().database) + ".*"));
    }
    if (tries == 3)
      connection_.context().log(WEIR_LOG_INFO, "it waits for the transactions that write its table");
    // The writers get nine tenths of the time.
    const auto next_try = std::chrono::steady_clock::now() + (patience_ * 9);
    patience_ = std::min(patience_ * 5 / 4, milliseconds(1000));
    while (std::chrono::steady_clock::now() < next_try) {
      connection_.context().throw_if_cancelled();
      while_waiting();
      std::this_thread::sleep_for(milliseconds(100));
    }
  }
}

}  // namespace weir::mysql
