// A temporary table of rows that one statement then applies.
#pragma once

#include "plugins/lib/sql_target/link.hpp"

namespace weir::sql {

// In statements the stage is `s`.
class Stage {
 public:
  Stage(Link& link, const Table& destination, Schema columns);

  // By their names in the destination.
  Schema& columns() { return columns_; }
  void add(const Batch& batch);
  // Checks that every row arrived.
  void finish();
  void drop();

  // {stage}, {columns}, {values}, {same} and, by the key, {same_key}, {assignments} and {differs}. `stored`
  // has the destination's columns, and `alias` is what the statement calls it.
  Values values_for(const Schema& stored, const std::string& alias) const;

 private:
  Link& link_;
  Table destination_;
  Schema columns_;
  std::string name_;
  std::unique_ptr<Loader> loader_;
  int64_t rows_ = 0;
};

}  // namespace weir::sql
