// A temporary table of rows that one statement then applies.
#pragma once

#include <set>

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
  // `generated` columns get no values, and {misgenerated} tells whether the table has others for them.
  Values values_for(const Schema& stored, const std::string& alias,
                    const std::set<std::string>& generated = {}) const;
  int64_t rows() const { return rows_; }

 private:
  void note_span(const Batch& batch);
  // A condition on the destination's rows, or "".
  std::string span_condition(const Schema& stored, const std::string& alias) const;

  Session& session_;
  Table destination_;
  Schema columns_;
  std::string name_;
  std::unique_ptr<Loader> loader_;
  int64_t rows_ = 0;
  // The first column of the key, if it is an integer, with the least and the greatest of its values.
  std::optional<size_t> spanned_;
  Int128 least_ = INT64_MAX;
  Int128 greatest_ = INT64_MIN;
};

}  // namespace weir::sql
