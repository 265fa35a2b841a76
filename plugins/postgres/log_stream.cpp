#include "plugins/postgres/log_stream.hpp"

#include <format>

namespace weir::postgres {

LogStream::LogStream(const Address& address, const Context& context, const Slot& slot, Lsn from,
                     Options options)
    : connection_(address, context, Connection::Purpose::replication) {
  std::string name = slot.name();
  if (options.uses_copy) {
    name = connection_.value(std::format(
        "SELECT slot_name FROM pg_copy_logical_replication_slot({}, 'weir_copy_' || pg_backend_pid(), true)",
        literal(name)));
  }
  // Version 13 lacks the option, but sends empty transactions.
  connection_.start_copy(
      std::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}{})",
                  identifier(name), format_lsn(from), literal(identifier(slot.publication())),
                  options.shows_marks && connection_.server_version() >= 140'000 ? ", messages 'true'" : ""));
}

message::Any LogStream::next() {
  received_ = connection_.receive_asking([&] { report(true); });
  quiet_for_ = {};
  return parser_.parse(received_.bytes);
}

std::optional<message::Any> LogStream::next_within(std::chrono::milliseconds quiet) {
  // Only a wait that goes on lets the watchdog find out whether the connection is still alive.
  if (quiet_for_ > std::chrono::seconds(5)) return next();
  received_ = connection_.receive_within(quiet);
  quiet_for_ = received_.bytes.empty() ? quiet_for_ + quiet : std::chrono::milliseconds();
  return received_.bytes.empty() ? std::nullopt : std::optional(parser_.parse(received_.bytes));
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
