// The keys of a table's rows, in the order of their scan.
#pragma once

#include "plugins/compare/spill_file.hpp"

namespace weir::compare {

class StoredKeys {
 public:
  StoredKeys(const Context& context, Schema key)
      : key_(std::move(key)), file_(context, static_cast<size_t>(context.own_memory_bytes()) / 8) {}

  const Schema& columns() const { return key_; }
  void add(const Batch& keys);
  // Those whose places are false in `seen`.
  void visit_unseen(const std::vector<bool>& seen, const BatchVisitor& visit);

 private:
  Schema key_;
  SpillFile file_;  // Each value's length and bytes.
};

}  // namespace weir::compare
