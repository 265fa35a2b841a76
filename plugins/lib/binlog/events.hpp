// The events of the binary log, as far as they frame transactions.
#pragma once

#include <functional>

#include "plugins/lib/binlog/gtid_set.hpp"

namespace weir::mysql {

enum class EventType : uint8_t {
  unknown = 0,
  query = 2,
  rotate = 4,
  format = 15,
  commit = 16,
  load_query = 18,
  table_map = 19,
  insert_v1 = 23,
  update_v1 = 24,
  delete_v1 = 25,
  incident = 26,
  heartbeat = 27,
  insert = 30,
  update = 31,
  erase = 32,
  gtid = 33,
  anonymous_gtid = 34,
  xa_prepare = 38,
  partial_update = 39,
  payload = 40,
  tagged_gtid = 42,
  mariadb_gtid = 162,
  compressed_query = 165,
  compressed_insert_v1 = 166,
  compressed_update_v1 = 167,
  compressed_delete_v1 = 168,
};

struct LogEvent {
  // Whether it changes no row, so that a reader need not understand it.
  bool can_be_skipped() const;

  EventType type;
  std::string_view body;
  uint32_t time = 0;
  uint32_t server_id = 0;
  uint16_t flags = 0;
};

// A place in one server's log. Unlike a GTID, it means nothing on another.
struct LogPlace {
  auto operator<=>(const LogPlace& other) const {
    return std::tuple(file.size(), file, offset) <=> std::tuple(other.file.size(), other.file, other.offset);
  }
  bool operator==(const LogPlace&) const = default;

  std::string file;
  uint64_t offset = 0;
};

// Checks the events that a server sends, and keeps track of where they end. The first must have a checksum.
class EventFrames {
 public:
  LogEvent take(std::string_view bytes);
  const LogPlace& place() const { return place_; }

 private:
  bool has_checksums_ = true;
  LogPlace place_;
};

struct TransactionStart {
  static TransactionStart parse(const LogEvent& event);

  Gtid gtid;
  int64_t time = 0;        // Of its commit, on the server that first ran it.
  bool has_begun = false;  // It lasts until a commit. Otherwise its first statement says so, or is all of it.
  bool is_xa = false;
  bool is_void = false;         // It only announces an ALTER TABLE, or takes that back.
  uint32_t server_version = 0;  // MySQL's, such as 80402.
};

struct LoggedQuery {
  static LoggedQuery parse(const LogEvent& event);

  std::string database;
  std::string text;
  uint64_t sql_mode = 0;
  uint32_t collation = 0;  // Of the text, or 0.
};

// MariaDB's compressed events and columns have a byte that says how long the length is, the length, and zlib's data.
std::string inflated(std::string_view bytes);
// Visits the events of one of MySQL's compressed transactions, with only one of them in memory at a time.
void unpack_payload(std::string_view body, const std::function<void(const LogEvent&)>& visit);

}  // namespace weir::mysql
