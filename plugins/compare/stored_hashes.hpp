// The hashes of a table's rows, numbered in the order of their scan. Most rows come in that order again, and are
// found next to the one before. An index finds the others. Both go to disk if they must.
#pragma once

#include "plugins/compare/spill_file.hpp"
#include "plugins/lib/columns/row_hash.hpp"

namespace weir::compare {

class StoredHashes {
 public:
  // `scan` shows its visitor all the rows.
  StoredHashes(const Context& context, const std::function<void(const BatchVisitor&)>& scan);

  size_t size() const { return repeats_.size(); }
  // The number of the first row that has it.
  std::optional<size_t> find(const RowHash& hash) {
    const bool is_next = next_ < size() && !repeats_[next_] && at(next_) == hash;
    const auto found = is_next ? next_ : look_up(hash);
    if (found) next_ = *found + 1;
    return found;
  }

 private:
  struct Entry {
    RowHash hash;
    uint64_t number;
  };

  RowHash at(size_t number) { return hashes_.value_at<RowHash>(number * sizeof(RowHash)); }
  void hash_rows_of(const std::function<void(const BatchVisitor&)>& scan);
  void build_index();
  // Into the slice that is in memory.
  void insert(const std::vector<Entry>& entries);
  // Goes from the hash's home to the slot that has it, or else to a free one.
  template <class SlotAt>
  size_t probe(const RowHash& hash, const SlotAt& slot_at);
  std::optional<size_t> look_up(const RowHash& hash);

  Context context_;
  size_t memory_bytes_;
  SpillFile hashes_;
  std::vector<bool> repeats_;  // By number: an earlier row has the same hash.
  size_t next_ = 0;

  // The index has slices that each fit in memory. One alone stays there.
  size_t slices_ = 1;
  size_t slots_per_slice_ = 0;
  std::vector<uint64_t> slice_;
  SpillFile all_slices_;
};

}  // namespace weir::compare
