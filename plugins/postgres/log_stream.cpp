#include "plugins/postgres/log_stream.hpp"

#include <format>

namespace weir::postgres {

LogStream::LogStream(const Address& address, const Context& context, const Slot& slot, Lsn from,
                     bool shows_marks)
    : connection_(address, context, Connection::Purpose::replication) {
  // Version 13 lacks the option, but sends empty transactions.
  connection_.start_copy(
      std::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}{})",
                  identifier(slot.name()), format_lsn(from), literal(identifier(slot.publication())),
                  shows_marks && connection_.server_version() >= 140'000 ? ", messages 'true'" : ""));
}

message::Any LogStream::next() {
  received_ = connection_.receive_asking([&] { report(true); });
  return parser_.parse(received_.bytes);
}

void LogStream::confirm(Lsn place) {
  confirmed_ = place;
  report(false);
}

void LogStream::report(bool wants_reply) {
  connection_.send(status_update(confirmed_, wants_reply));
  connection_.flush();
}

}  // namespace weir::postgres
