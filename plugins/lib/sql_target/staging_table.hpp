// A temporary table of rows that one statement then applies.
#pragma once

#include "plugins/lib/sql_target/session.hpp"

namespace weir::sql {

// The dialect's statements call it `s`.
class StagingTable {
 public:
  StagingTable(Session& session, const Table& destination, Schema columns);

  // By their names in the destination. Its own are c0, c1 and so on.
  Schema& columns() { return columns_; }
  void add(const Batch& batch);
  // Checks that every row arrived.
  void finish();
  void drop();

  // {stage}, {columns}, {values}, {same} and, by the key, {same_key}, {assignments} and {differs}. `stored`
  // has the destination's columns, and `alias` is what the statement calls it.
  Values values_for(const Schema& stored, const std::string& alias) const;

 private:
  Session& session_;
  Table destination_;
  Schema columns_;
  std::string name_;
  std::unique_ptr<Loader> loader_;
  int64_t rows_ = 0;
};

}  // namespace weir::sql
