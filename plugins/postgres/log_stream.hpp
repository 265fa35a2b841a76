// A replication connection that gives the slot's messages.
#pragma once

#include "plugins/postgres/slot.hpp"

namespace weir::postgres {

class LogStream {
 public:
  struct Options {
    bool shows_marks = false;  // The transactions of mark_log come too.
    bool uses_copy = false;    // It reads a temporary copy of the slot, since a slot has only one reader.
  };

  LogStream(const Address& address, const Context& context, const Slot& slot, Lsn from, Options options);

  // It lasts until the next call. When the server has nothing to send, it is asked for a keepalive.
  message::Any next();
  // The same without asking, and nothing once the server has been quiet for so long.
  std::optional<message::Any> next_within(std::chrono::milliseconds quiet);
  void ask_for_keepalive() { report(true); }
  size_t last_size() const { return received_.bytes.size(); }
  int64_t sent_at() const { return parser_.sent_at(); }
  // Lets the server free its log up to there.
  void confirm(Lsn place);

 private:
  void report(bool wants_reply);

  Connection connection_;
  MessageParser parser_;
  Connection::Message received_;
  std::chrono::milliseconds quiet_for_{};
  Lsn confirmed_ = 0;
};

}  // namespace weir::postgres
