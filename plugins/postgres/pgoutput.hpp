// The messages of logical replication, in pgoutput's protocol 1. Their views point into the bytes given.
#pragma once

#include <variant>

#include "plugins/lib/capture/change.hpp"
#include "plugins/postgres/wire.hpp"

namespace weir::postgres {

using Lsn = capture::Place;

std::string format_lsn(Lsn lsn);
std::optional<Lsn> parse_lsn(std::string_view text);

namespace message {

struct Keepalive {
  Lsn sent;  // Every transaction that committed before it has been sent.
};

struct Begin {
  Lsn commit;
  int64_t time;  // Microseconds since 1970.
  uint32_t id;
};

struct Commit {
  Lsn end;
  int64_t time;
};

struct Relation {
  struct Attribute {
    std::string name;
    uint32_t type;
    int32_t modifier;
    bool identifies;
  };
  uint32_t table;
  std::vector<Attribute> columns;
};

using capture::Cell;

struct Change {
  char operation;  // 'I', 'U' or 'D'.
  uint32_t table;
  std::span<const Cell> before;  // Empty, unless the identity changed or is the whole row.
  std::span<const Cell> after;
};

struct Truncate {
  std::vector<uint32_t> tables;
};

// The first is for those that say nothing that Weir needs.
using Any = std::variant<std::monostate, Keepalive, Begin, Commit, Relation, Change, Truncate>;

}  // namespace message

using State = message::Cell::State;

class MessageParser {
 public:
  // The result lasts until the next call.
  message::Any parse(std::string_view bytes);
  // The server's clock when it sent the last one.
  int64_t sent_at() const { return sent_at_; }

 private:
  message::Change parse_change(char operation, Wire& wire);

  std::vector<message::Cell> before_;
  std::vector<message::Cell> after_;
  int64_t sent_at_ = 0;
};

// Tells the server that the log before `flushed` is no longer needed; 0 says nothing.
std::string status_update(Lsn flushed, bool wants_reply);

}  // namespace weir::postgres
