// A feed's columns go by the names that they have now, however late their changes are read. Only the log's statements
// link a former name to a present one, so where the two differ, the log is first read for those.
#pragma once

#include "plugins/mysql/log_reader.hpp"

namespace weir::mysql {

// Those between one table's position and the present.
class ComingRenames {
 public:
  void add(const Gtid& gtid, Renames renames) { steps_.emplace_back(gtid, std::move(renames)); }
  void pass(const Gtid& gtid);
  std::string present_name(std::string name) const;

 private:
  std::vector<std::pair<Gtid, Renames>> steps_;
};

// One read of the log serves all tables.
class RenameFinder {
 public:
  RenameFinder(Binlog& binlog, Charsets& charsets) : binlog_(binlog), charsets_(charsets) {}

  ComingRenames find(const Position& position, const TableFacts& table);

 private:
  class Scan;

  Binlog& binlog_;
  Charsets& charsets_;
  std::optional<GtidSet> from_;
  GtidSet to_;
  std::vector<std::pair<Gtid, Alteration>> found_;
};

}  // namespace weir::mysql
