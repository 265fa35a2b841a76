// The server that takes writes. That is the one that is read, unless that one is a standby.
#pragma once

#include "plugins/postgres/lineage.hpp"

namespace weir::postgres {

class Primary {
 public:
  // `address` has no URL if the manifest names no primary.
  Primary(Connection& source, Address address) : source_(source), address_(std::move(address)) {}

  bool is_named() const { return !address_.url.empty(); }
  // Whether the source is a standby.
  bool is_another();
  Connection& connection();
  // These return once the source shows what was written, or all that comes before that place.
  void write(const std::string& statement);
  void await_replay(Lsn place);
  // Of the log as it is now. The server sends only what is on its disk, so this puts it all there.
  Lsn flush_log();

 private:
  Connection& source_;
  Address address_;
  std::optional<bool> is_another_;
  std::optional<Connection> own_;
};

}  // namespace weir::postgres
