// What a server says of its binary log: its settings, where it ends, and what it still has.
#pragma once

#include <weir/source.hpp>

#include "plugins/lib/binlog/events.hpp"
#include "plugins/lib/binlog/statement.hpp"
#include "plugins/mysql/connection.hpp"

namespace weir::mysql {

// The log up to the place has all of the transactions, and perhaps a few more that were just committing.
struct LogEnd {
  GtidSet gtids;
  LogPlace place;
};

// What a server's log has, at one moment.
struct LogExtent {
  // If the log leaves out the database's changes, a message that says so. Otherwise "".
  std::string gap(const std::string& database) const;
  // Throws unless the changes can be read on from there.
  void check_holds(const GtidSet& position) const;

  Flavour flavour;
  Shortcomings missing;  // With any, the rest is empty.
  std::vector<std::string> status{};
  GtidSet known{};
  GtidSet purged{};
};

class Binlog {
 public:
  explicit Binlog(Connection& connection);

  Connection& connection() { return connection_; }
  Flavour flavour() const { return connection_.flavour(); }
  // As tables are named in the log. A statement may spell them in another case, if the server ignores that.
  TableName folded(const TableName& name) const { return ignores_case_ ? name.in_lower_case() : name; }
  Alteration folded(Alteration alteration) const {
    alteration.table = folded(alteration.table);
    alteration.other_name = folded(alteration.other_name);
    return alteration;
  }
  // MySQL 9.6 follows foreign keys itself, and logs what that changes.
  bool logs_cascades(const TransactionStart& start) const {
    return follows_keys_ && start.server_version >= 90'600;
  }

  // The server's.
  int64_t clock();
  LogPlace place();
  LogEnd end();
  LogExtent extent();
  // The oldest first.
  std::vector<std::string> files();
  // The last of those transactions that this server has made, if it takes writes.
  std::optional<Gtid> own_last(const GtidSet& gtids);

  // What the server and the user lack, for tables of those databases.
  Shortcomings check(const std::set<std::string>& databases);
  // What the user lacks only if a snapshot needs a lock.
  Shortcomings check_lock(const std::string& database);
  // Throws what `check` finds, unless that has passed before.
  void require_all(const std::string& database);
  // The statement that gives the user a privilege.
  std::string grant(const std::string& privilege, const std::string& on);

 private:
  std::vector<std::string> status();
  GtidSet gtids_in(const std::string& expression);
  // Those without which the log leaves changes out, and with `of_rows` those that they need to be read.
  Shortcomings check_settings(bool of_rows = true);

  Connection& connection_;
  std::set<std::string> checked_;
  bool ignores_case_ = false;
  bool follows_keys_ = false;
  std::string status_statement_ = "SHOW MASTER STATUS";
};

}  // namespace weir::mysql
