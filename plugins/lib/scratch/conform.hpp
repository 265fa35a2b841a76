// How batches get from one schema to another.
#pragma once

#include "plugins/lib/scratch/duck.hpp"

namespace weir {

// Makes batches of `to` from batches of `from`, by name. Columns that `from` lacks are NULL.
class Conformer {
 public:
  Conformer(duck::Scratch& scratch, const Schema& from, Schema to);

  Batch operator()(const Batch& batch);

 private:
  Batch cast(const Batch& batch);

  duck::Scratch& scratch_;
  Schema to_;
  std::vector<std::optional<size_t>> sources_;
  // The columns whose type changes.
  std::vector<size_t> cast_indexes_;
  Schema cast_from_;
  Schema cast_to_;
};

}  // namespace weir
