// Opens snapshots, and finds out exactly which of the log's transactions they have.
//
// MariaDB tells a snapshot's place in its log. MySQL does not, and neither lets connections share a snapshot. Both
// are certain if nothing commits meanwhile. Otherwise the tables are locked against writes until the snapshots are open.
#pragma once

#include "plugins/mysql/binlog.hpp"

namespace weir::mysql {

class Snapshots {
 public:
  using Readers = std::vector<Connection*>;
  using Tables = std::vector<TableName>;

  // Plain reads have no log.
  Snapshots(Connection& connection, Binlog* binlog) : connection_(connection), binlog_(binlog) {}

  // These begin a transaction for each reader. What they give holds only for those tables. If they give nothing, no
  // transaction is open.
  std::optional<LogEnd> try_to_open(const Readers& readers, const Tables& tables);
  // Waits until the transactions that write the tables let it in. It may leave out all readers but the first.
  LogEnd open(Readers& readers, const Tables& tables, const std::function<void()>& while_waiting);

 private:
  std::optional<LogEnd> open_if_quiet(const Readers& readers);
  std::optional<LogEnd> open_on_mariadb(const Readers& readers, bool is_locked);
  std::optional<LogEnd> open_under_lock(const Readers& readers, const Tables& tables);
  bool lock(const Tables& tables);

  Connection& connection_;
  Binlog* binlog_;
  std::unique_ptr<Connection> locker_;
  std::chrono::milliseconds patience_{100};  // For a lock, during which the table's writers wait too.
  int quiet_tries_ = 10;
  bool may_lock_ = true;
};

}  // namespace weir::mysql
