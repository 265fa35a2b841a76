// One transaction's writes to one table.
#pragma once

#include <list>

#include "plugins/lib/sql_target/staging_table.hpp"

namespace weir::sql {

class TableWriter {
 public:
  TableWriter(Session& session, Table table);

  void prepare(const Schema& columns, uint32_t flags);
  void write(int32_t operation, const Schema& columns, const Batch& batch);

  // The commit's steps, in their order.
  void finish_loading();
  void define();
  Counts apply();
  void build_index();
  void drop_stages();

 private:
  struct Pending {
    int32_t operation;
    StagingTable stage;
    bool applied = false;
  };

  bool takes_plain_rows(const Schema& columns) const;
  void apply(int32_t operation);

  Session& session_;
  Table table_;
  Schema stored_;
  Schema columns_;  // As they will be, with their native types.
  bool prepared_ = false;
  bool defined_ = true;
  bool clears_ = false;
  std::list<Pending> pending_;
  std::unique_ptr<Loader> in_place_;
  Counts counts_;
};

}  // namespace weir::sql
