// One read of a table or a query, in parts that share a snapshot.
#pragma once

#include "plugins/postgres/load_rounds.hpp"
#include "plugins/postgres/slot.hpp"

namespace weir::postgres {

class TableRead {
 public:
  // Opens the transactions. With a slot it is a first load, whose snapshot is one that the log goes on from.
  TableRead(Connection& connection, Catalog& catalog, const Address& address, const Read& read, Slot* slot);

  uint32_t parts() const { return static_cast<uint32_t>(others_.size()) + 1; }
  // As SQL spells it, or "" for a query.
  std::string table() const { return wanted_.query.empty() ? relation_ : ""; }
  // Each part once; they may run at the same time.
  void run(uint32_t part, const Output& out);
  void cancel() noexcept;

 private:
  void begin_first_load(Slot& slot);
  void begin(const std::optional<TableFacts>& table);
  void split(const TableFacts& table, uint32_t most_parts);
  void count(const std::string& from, const Output& out);
  std::string from(const std::string& condition) const;

  Connection& connection_;
  Catalog& catalog_;
  const Address& address_;
  Selection wanted_;
  std::string relation_;
  std::vector<Field> fields_;  // All of them.
  std::string checkpoint_;
  int64_t as_of_ = now_micros();
  // Of a first load, whose snapshot keeps the server from vacuuming, and its table from being altered.
  KeyRounds::Deadline snapshot_ends_ = KeyRounds::Deadline::max();
  std::vector<std::string> conditions_{"true"};  // Of each part.
  std::unique_ptr<LoadRounds> rounds_;
  std::vector<std::unique_ptr<Connection>> others_;
};

}  // namespace weir::postgres
