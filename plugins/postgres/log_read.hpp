// One read of the log, up to where it ended when the read began. It lives on until the target has committed.
#pragma once

#include <list>

#include "plugins/postgres/table_changes.hpp"

namespace weir::postgres {

// A replication connection that gives the slot's messages.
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

class LogRead {
 public:
  LogRead(Connection& connection, Catalog& catalog, Slot& slot, const Address& address)
      : connection_(connection), catalog_(catalog), slot_(slot), address_(address) {}

  void run(const Read& read, const Output& out);
  void committed(uint32_t dataset, const std::string& checkpoint);
  // Whether the slot is where it should be, so that nothing is left to do.
  bool is_settled() const;

 private:
  void admit(const Selection& wanted, const Output& out);
  bool may_be_restored(const Position& position) const;
  void check_lineages();
  void fix_end();
  void stream(const Output& out);
  void take(const message::Any& message);
  void take_relation(const message::Relation& relation);
  std::span<TableChanges* const> readers_of(uint32_t table) const;
  void checkpoint(const Output& out, int64_t as_of);
  Lsn least_needed() const;
  void free_log();

  Connection& connection_;
  Catalog& catalog_;
  Slot& slot_;
  const Address& address_;
  std::optional<LogStream> stream_;

  std::list<TableChanges> tables_;
  // A renamed table may be read under both its names.
  std::map<uint32_t, std::vector<TableChanges*>> by_oid_;
  std::set<uint32_t> published_;
  // What the target has: of each active member, then of the others that the log is kept for.
  std::vector<Lsn> committed_;
  Lsn freed_ = 0;

  Lsn end_ = 0;
  Lineage lineage_;
  Lsn reached_ = 0;
  std::optional<Moment> transaction_;
  uint32_t last_relation_ = 0;  // If no change has come since.
  int64_t last_commit_time_ = 0;
  bool over_ = false;
};

}  // namespace weir::postgres
