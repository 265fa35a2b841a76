// The values of generated columns, which the log leaves out. The server computes them again from each change,
// a batch at a time. Where it cannot, they are read from the row as it is now: if that has changed again, so
// will a later change.
#pragma once

#include "plugins/postgres/catalog.hpp"
#include "plugins/postgres/pgoutput.hpp"

namespace weir::postgres {

class GeneratedValues {
 public:
  // Where a column stands in the log's rows, and its type there.
  struct Logged {
    size_t place;
    uint32_t type;
  };

  // `wanted` and `logged` go by the columns' numbers. `may_compute` is false if the expressions may be newer
  // than the changes.
  GeneratedValues(Connection& connection, const TableFacts& table, const std::vector<int>& wanted,
                  const std::map<int, Logged>& logged, bool may_compute);

  void add(const message::Change& change, uint32_t transaction);
  // For each change that was added, the wanted values as the log would spell them; money as a plain number.
  void take(const std::function<void(size_t column, const message::Cell& cell)>& visit);

 private:
  struct Input {
    size_t place;
    std::string values;  // The elements of an array, each after a comma.
  };
  struct Generated {
    bool is_computed;
    std::vector<size_t> places;  // Of the columns that it is computed from.
  };

  // The SQL for the logged column's value.
  std::string input(size_t place, const std::string& type);
  void wait_until_visible();

  Connection& connection_;
  std::string statement_;
  std::vector<Generated> columns_;
  std::vector<Input> inputs_;
  // An array like an input's. For each column, an element has 'c' to compute it, 'r' to read it, or '-'.
  std::string ways_;
  std::set<uint32_t> transactions_;  // Of the rows that are read.
};

}  // namespace weir::postgres
