// What a transaction does to one table. Its files are written as the rows come; nothing shows until its
// change is applied.
#pragma once

#include <list>

#include "plugins/iceberg/lake.hpp"

namespace weir::iceberg {

// A table has to be made before its first files are written. Until a commit comes, it counts as missing.
bool is_unclaimed(const Metadata& table, const std::string& pipeline);

class Draft {
 public:
  Draft(Lake& lake, Table name, std::optional<Metadata> base);

  const Metadata& base() const { return base_.value(); }
  void prepare(const Table& table, const Schema& columns);
  void write(int32_t operation, const Schema& columns, const Batch& batch);
  // Later rows go into other files.
  void finish_files();
  // The table's part of a change set. It names rows by their keys and not by their places, so that it still
  // holds after another writer's commit.
  Json change();
  // Removes the files.
  void discard();

 private:
  struct Written {
    int32_t operation;
    files::FileSet set;
    bool is_open = true;
  };

  void create(const Table& table, const Schema& columns);
  void choose_partitioning(const Table& table);

  Lake& lake_;
  Table name_;
  std::optional<Metadata> base_;
  Schema columns_;
  bool is_prepared_ = false;
  bool is_first_ = false;
  bool clears_ = false;
  std::string mode_;
  files::Partitioning partitioning_;
  std::list<Written> written_;
};

}  // namespace weir::iceberg
