// A replication connection that gives the slot's messages.
#pragma once

#include "plugins/postgres/slot.hpp"

namespace weir::postgres {

class LogStream {
 public:
  // With `shows_marks`, the transactions of mark_log come too.
  LogStream(const Address& address, const Context& context, const Slot& slot, Lsn from, bool shows_marks);

  // It lasts until the next call. When the server has nothing to send, it is asked for a keepalive.
  message::Any next();
  size_t last_size() const { return received_.bytes.size(); }
  // Lets the server free its log up to there.
  void confirm(Lsn place);

 private:
  void report(bool wants_reply);

  Connection connection_;
  MessageParser parser_;
  Connection::Message received_;
  Lsn confirmed_ = 0;
};

}  // namespace weir::postgres
