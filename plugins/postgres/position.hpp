// A table's checkpoint, and how long it holds.
#pragma once

#include "plugins/lib/capture/later_loads.hpp"
#include "plugins/lib/capture/table_state.hpp"
#include "plugins/postgres/key_order.hpp"
#include "plugins/postgres/lineage.hpp"

namespace weir::postgres {

// How a table was defined, as far as that tells whether a migration has changed its rows. The log does not.
struct Definition {
  Definition() = default;
  explicit Definition(const TableFacts& table);

  // What has changed old rows since, or "".
  std::string migration(const TableFacts& now) const;
  // Whether the rows have at most gained columns since.
  bool keeps_values(const TableFacts& now) const;
  // By the column's number.
  std::optional<Type> type_of(int number) const;
  std::string change_to(const Attribute& attribute) const;

  uint32_t file = 0;
  int last_number = 0;
  std::string versions;
  std::map<int, std::string> types;
  std::map<int, std::pair<size_t, std::string>> spellings;  // Their lengths and hashes.
};

// A table's place in the publication.
struct Membership {
  uint32_t id = 0;       // Changes whenever the table enters it, and is 0 while it is outside.
  std::string revision;  // Changes when it may have left out some of the table's changes for a while.
};

struct Position : capture::TableState {
  explicit Position(const std::string& checkpoint);
  Position(Lsn at, const TableFacts& facts, const Membership& published_as);

  std::string to_checkpoint() const;
  // Why the log from here on is of no use to the table, or "".
  std::string break_in_log(const TableFacts& facts, const Membership& published_as) const;
  // What has removed or changed whole partitions, which the log does not tell, or "".
  std::string lost_partition(const TableFacts& facts) const;
  void note_partition(uint32_t oid, const Partition& partition);
  // For a backfill, which brings whatever the table's migrations have done.
  void take_definition(const TableFacts& facts, const Membership& published_as);
  // The attribute's column, marked if it had another name here.
  Column column_of(const Attribute& attribute) const;

  Lsn lsn = 0;  // The target has every transaction that committed before it.
  capture::LaterLoads<Lsn> later_loads;
  Collation load_collation;
  uint32_t table = 0;
  Membership membership;
  std::map<std::string, int> columns;       // Their numbers, by the names that they had at `lsn`.
  std::map<uint32_t, uint32_t> partitions;  // Their files, or 0 for one that only the log has shown.
  std::map<uint32_t, int64_t> links;        // See Partition.
  // Release 1.0 stored neither.
  std::optional<Definition> definition;
  std::optional<Lineage> lineage;
};

}  // namespace weir::postgres
