// Which tables' changes can be read from the log, and how long a position in it holds.
#pragma once

#include "plugins/postgres/catalog.hpp"
#include "plugins/postgres/pgoutput.hpp"

namespace weir::postgres {

// Why the table's changes cannot be read, or "". `key` is the manifest's, if it names one.
std::string obstacle_to_capture(const TableFacts& table, const std::vector<std::string>& key);
// Less the generated ones, which the log leaves out.
std::vector<Attribute> logged_attributes(const TableFacts& table);

// A table's checkpoint.
struct Position {
  Position() = default;
  explicit Position(const std::string& checkpoint);
  Position(Lsn at, const TableFacts& facts, uint32_t published_as);

  std::string to_checkpoint() const;
  // What has happened to the table that the log does not tell, or "".
  std::string unlogged_change(const TableFacts& facts, uint32_t published_as) const;
  void note_partitions(const TableFacts& facts);
  // Whether the row was loaded with that transaction in it. `key` is its first key column: an integer or a
  // UUID.
  bool was_loaded_after(Lsn commit, std::string_view key) const;
  // The attribute's column, marked if it had another name here.
  Column column_of(const Attribute& attribute) const;

  Lsn lsn = 0;  // The target has every transaction that committed before it.
  // Of a first load that was resumed, in order: the rows whose first key column is above the value were read
  // later, and so have the transactions before that place too.
  std::vector<std::pair<std::string, Lsn>> later_loads;
  uint32_t table = 0;
  uint32_t membership = 0;                  // See Slot::membership.
  std::map<std::string, int> columns;       // Their numbers, by the names that they had at `lsn`.
  std::map<uint32_t, uint32_t> partitions;  // Their files.
};

}  // namespace weir::postgres
