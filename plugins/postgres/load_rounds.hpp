// Whether a table's first load goes in ranges of the key, and the SQL for those.
#pragma once

#include "plugins/lib/sql_client/key_rounds.hpp"
#include "plugins/postgres/key_order.hpp"

namespace weir::postgres {

class LoadRounds {
 public:
  // Null if the table is better read in one go. `connection` is that of part 0, inside its transaction.
  static std::unique_ptr<LoadRounds> plan(Connection& connection, const TableFacts& table,
                                          const Selection& wanted, uint32_t parts);
  LoadRounds(Connection& connection, const std::string& relation, const std::string& key, Collation collation,
             LoadRanges ranges, uint32_t parts);

  // See KeyRounds. `read` emits the rows that meet a condition.
  bool run(uint32_t part, const std::function<void(const std::string&)>& read, const Output& out,
           Json checkpoint, KeyRounds::Deadline deadline);
  void leave(bool has_failed) { rounds_.leave(has_failed); }

 private:
  std::string above(const KeyRounds::Bound& bound) const;

  Collation collation_;
  std::string key_;
  KeyRounds rounds_;
};

}  // namespace weir::postgres
