// One read of a table or a query, in parts whose snapshots agree.
#pragma once

#include "plugins/lib/sql_client/key_rounds.hpp"
#include "plugins/mysql/key_order.hpp"
#include "plugins/mysql/right_of_way.hpp"
#include "plugins/mysql/server.hpp"
#include "plugins/mysql/snapshots.hpp"

namespace weir::mysql {

class TableRead {
 public:
  // Opens the transactions. A first load's snapshot is one that the log goes on from.
  TableRead(Server& server, const Read& read);

  uint32_t parts() const { return static_cast<uint32_t>(readers_.size()); }
  // Each part once; they may run at the same time.
  void run(uint32_t part, const Output& out);
  // Those that are wanted.
  Schema columns() const { return wanted_.of(all_columns_); }
  void cancel() noexcept;

 private:
  void open_table(uint32_t most_parts);
  void begin_first_load(const TableFacts& table);
  void plan_ranges(const TableFacts& table);
  std::string from(const KeyRounds::Bound& after = {}, const KeyRounds::Bound& last = {}) const;
  void count(const Output& out);
  bool read_rows(uint32_t part, const Output& out);

  Server& server_;
  Selection wanted_;
  std::string relation_;
  Schema all_columns_;
  std::vector<std::unique_ptr<Connection>> others_;
  Snapshots::Readers readers_{&server_.connection};
  std::string checkpoint_;
  int64_t as_of_ = now_micros();
  // Of a first load, whose snapshot keeps the server from purging old rows, and its table from being altered.
  KeyRounds::Deadline snapshot_ends_ = KeyRounds::Deadline::max();
  std::optional<KeyOrder> order_;
  std::optional<KeyRounds> rounds_;
  std::vector<KeyRounds::Bound> bounds_{{}};  // Without rounds, each part reads from above its own.
  std::optional<RightOfWay> guard_;
};

}  // namespace weir::mysql
