// Passes the log's transactions to a listener, and knows which it has passed.
#pragma once

#include "plugins/lib/binlog/transactions.hpp"
#include "plugins/mysql/log_stream.hpp"
#include "plugins/mysql/position.hpp"

namespace weir::mysql {

class LogReader : protected Transactions::Listener {
 protected:
  LogReader(Binlog& binlog, Charsets& charsets)
      : binlog_(binlog),
        charsets_(charsets),
        transactions_(*this, binlog.flavour(), charsets, binlog.connection().context()) {}

  // It goes on after those, though it first reads `again` once more, unless that is purged.
  void start(const GtidSet& after, const std::optional<Gtid>& again = {});
  void take_next_event();
  bool is_in_transaction() const { return transactions_.is_open(); }
  // Whether it has passed all those transactions, and is between two.
  bool has_reached(const LogEnd& end);
  const GtidSet& reached() const { return reached_; }
  // The transaction that is open, or else the last one.
  const TransactionStart& current() const { return current_; }
  // The last transaction, unless it would take long to read again.
  const std::optional<Witness>& witness() const { return witness_; }

  virtual bool needs_current() = 0;

  Binlog& binlog_;
  Charsets& charsets_;

 private:
  bool begin(const TransactionStart& start) final;
  void end() final;
  void find_prepared(const std::string& name) override;

  std::optional<LogStream> stream_;
  Transactions transactions_;
  GtidSet reached_;
  TransactionStart current_;
  bool is_quiet_ = false;  // The last event was a heartbeat.
  size_t current_bytes_ = 0;
  std::optional<Witness> witness_;
};

}  // namespace weir::mysql
