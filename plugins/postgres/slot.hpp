// The pipeline's replication slot and its publication. guard.sql has the trigger that keeps a publication
// from making the source's own writes fail.
#pragma once

#include <weir/source.hpp>

#include <thread>

#include "plugins/postgres/position.hpp"
#include "plugins/postgres/primary.hpp"

namespace weir::postgres {

// A replication connection for making slots. That may wait for long, so it looks out for a cancel by itself.
class SnapshotConnection {
 public:
  SnapshotConnection(const Address& address, const Context& context);
  Connection& get() { return connection_; }

 private:
  Connection connection_;
  std::jthread watch_;
};

class Slot {
 public:
  Slot(Connection& connection, const Setup& setup);

  Primary& primary() { return primary_; }
  const std::string& name() const { return name_; }
  const std::string& publication() const { return publication_; }

  // The place before which the log is gone. Nothing if the slot is missing, or the server has given it up.
  std::optional<Lsn> confirmed();
  std::optional<int64_t> lag();
  std::optional<int64_t> retained();
  // Whether the log still has all that follows the position. The second throws if not.
  bool holds(Lsn position);
  void check_holds(Lsn position);
  // Until a reader that has just gone has let go of it.
  void wait_until_free();

  // Whether a column of the table was altered in the part of the log that it holds.
  bool may_hold_migration(const TableFacts& table);

  Membership membership(const TableFacts& table);
  // Why publishing the table could make the source's own writes fail, or "".
  std::string hazard(const TableFacts& table);
  // Why the table's changes cannot or must not be read, or "". `key` is the manifest's, if it names one.
  std::string obstacle(const TableFacts& table, const std::vector<std::string>& key,
                       bool may_be_keyless = true);
  void publish(const TableFacts& table);
  // These leave alone a publication that Weir did not make.
  void guard_publication();
  void withdraw(const TableFacts& table);
  std::map<uint32_t, std::string> own_tables();  // With their names.
  void remove();

  // Gets the name of a snapshot, and the place in the log that the snapshot is current at.
  using Import = std::function<void(const std::string& snapshot, Lsn place)>;
  // It makes the pipeline's slot, if that is not there.
  void with_snapshot(SnapshotConnection& replication, const Import& import);
  // It calls `meanwhile` about once a second, for as long as it has to wait.
  void with_temporary_snapshot(SnapshotConnection& replication, const Import& import,
                               const std::function<void()>& meanwhile);

  void warn_if_unguarded();
  Shortcomings check_server();
  Shortcomings check_table(const TableFacts& table);

 private:
  bool has_publication();
  bool made_publication();
  bool drop_slot();
  void warn_of_namesakes();
  std::optional<int64_t> bytes_since(const char* column);
  void create(Connection& replication, const std::string& name, const Import& import,
              const std::function<void()>& meanwhile);
  Shortcomings check_standby();

  Connection& connection_;
  Primary primary_;
  std::string stem_;  // Of the default name.
  std::string name_;
  std::string publication_;
};

void check_slot_name(const std::string& name);

}  // namespace weir::postgres
