// One transaction's writes to one table, and the statements that make them.
#pragma once

#include <list>

#include "plugins/trino/statement.hpp"

namespace weir::trino {

class TableWriter {
 public:
  // `stored` is empty if there is no such table. It is made only by the commit.
  TableWriter(StagingArea& staging, Table table, Schema stored);

  void prepare(const Schema& columns, uint32_t flags);
  void write(int32_t operation, const Schema& columns, const Batch& batch);

  // Its part of a change set.
  std::vector<Json> changes();
  // Writes at once instead, for a commit that has no state.
  Counts run();
  bool is_intact();
  void keep_stages();

 private:
  // What one statement can do. Its rows have a column for each of the table's, and last the operation.
  struct Part {
    Part(StagingArea& staging, Schema of_table);
    Schema columns;
    InputRows rows;
    std::vector<size_t> matched;        // The columns that upserts and deletes find rows by.
    std::map<int32_t, int64_t> counts;  // By operation.
  };

  Part& part_for(const std::vector<size_t>& matched);
  std::string properties();
  std::string value_of(const Part& part, size_t column) const;
  Statement statement_of(Part& part, bool is_recorded);
  Statement merge_of(Part& part) const;
  Statement creation();

  StagingArea& staging_;
  Table table_;
  std::string name_;
  bool exists_;
  bool clears_ = false;
  Schema columns_;
  std::list<Part> parts_;
};

}  // namespace weir::trino
