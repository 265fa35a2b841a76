#include "plugins/mysql/log_stream.hpp"

#include <random>

namespace weir::mysql {

// A server ends a reader's stream when another comes with the same id. People give their replicas small ones.
LogStream::LogStream(Binlog& binlog)
    : connection_(binlog.connection().another()), server_id_(std::random_device()() | (1U << 31U)) {
  // Heartbeats are all that ends a wait for the next event, so they come every 50 ms.
  connection_->rows(
      "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @mariadb_slave_capability = "
      "4, "
      "@master_heartbeat_period = 50000000, @source_heartbeat_period = 50000000");
}

LogStream::LogStream(Binlog& binlog, const LogPlace& from) : LogStream(binlog) { ask_from(from); }

LogStream::LogStream(Binlog& binlog, const GtidSet& after) : LogStream(binlog) {
  if (binlog.flavour() == Flavour::mariadb) {
    // Unless it is strict, a server that lacks the transaction goes on with the next that it has.
    connection_->rows("SET @slave_gtid_strict_mode = 1, @slave_connect_state = '" + after.heads().text() +
                      "'");
    ask_from({"", 4});
  } else {
    constexpr uint8_t dump_by_gtids = 30;
    constexpr unsigned has_gtids = 4;
    const std::string gtids = after.encoded();
    std::string request;
    put_little(request, has_gtids, 2);
    put_little(request, server_id_, 4);
    put_little(request, 0, 4);
    put_little(request, 4, 8);
    put_little(request, gtids.size(), 4);
    connection_->send_command(dump_by_gtids, request + gtids);
  }
  // The first names the file, and the second describes it.
  next();
  next();
}

void LogStream::ask_from(const LogPlace& place) {
  constexpr uint8_t dump = 18;
  std::string request;
  put_little(request, place.offset, 4);
  put_little(request, 0, 2);
  put_little(request, server_id_, 4);
  connection_->send_command(dump, request + place.file);
}

LogEvent LogStream::next() {
  const std::string_view packet = connection_->receive();
  if (!packet.starts_with('\0'))
    throw retry_error("the connection failed: the server ended the stream of its log");
  return frames_.take(packet.substr(1));
}

}  // namespace weir::mysql
