// How batches get from one schema to another.
#pragma once

#include <set>

#include "plugins/lib/scratch/duck.hpp"

namespace weir {

// Makes batches of `to` from batches of `from`, by name. Columns that `from` lacks are NULL.
class Conformer {
 public:
  Conformer(duck::Scratch& scratch, const Schema& from, Schema to);

  // With `misfits`, a row goes into that if an extended or a fitted type cannot hold its value. Else that throws.
  Batch operator()(const Batch& batch, std::set<size_t>* misfits = nullptr);

 private:
  Batch cast(const Batch& batch);

  duck::Scratch& scratch_;
  Schema to_;
  std::vector<std::optional<size_t>> sources_;
  std::map<size_t, Column> converted_;  // By their places in `to_`: those that SQL cannot cast exactly.
  // The other columns whose type changes.
  std::vector<size_t> cast_indexes_;
  Schema cast_from_;
  Schema cast_to_;
};

}  // namespace weir
