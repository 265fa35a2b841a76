// The log's events, as a replica gets them. While there are none, heartbeats come.
#pragma once

#include "plugins/mysql/binlog.hpp"

namespace weir::mysql {

class LogStream {
 public:
  // It brings the transactions that are not in the set. Throws ServerError::log_unreadable if some are purged.
  LogStream(Binlog& binlog, const GtidSet& after);
  LogStream(Binlog& binlog, const LogPlace& from);

  // It lasts until the next call.
  LogEvent next();
  // Where the last event ended.
  const LogPlace& place() const { return frames_.place(); }

 private:
  explicit LogStream(Binlog& binlog);
  void ask_from(const LogPlace& place);

  std::unique_ptr<Connection> connection_;
  uint32_t server_id_;
  EventFrames frames_;
};

}  // namespace weir::mysql
