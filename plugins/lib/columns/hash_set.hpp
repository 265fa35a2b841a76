// A set of row hashes whose size is known beforehand.
#pragma once

#include <deque>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir {

class HashSet {
 public:
  // What a hash takes at the peak, when it is both in the list and in the set.
  static constexpr size_t bytes_per_hash = 40;

  explicit HashSet(size_t most) : slots_(most + (most / 2) + 1) {}

  explicit HashSet(const std::deque<RowHash>& hashes) : HashSet(hashes.size()) {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (i + ahead < hashes.size()) __builtin_prefetch(&slots_[home(hashes[i + ahead])]);
      slots_[place(hashes[i])] = hashes[i];
    }
  }

  // False if it was there.
  bool insert(const RowHash& hash) { return std::exchange(slots_[place(hash)], hash) == free; }

  // Calls `found` with the index and the slot of each of `hashes` that is in the set.
  template <class Found>
  void find(const std::vector<RowHash>& hashes, const Found& found) const {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (i + ahead < hashes.size()) __builtin_prefetch(&slots_[home(hashes[i + ahead])]);
      if (const size_t slot = place(hashes[i]); slots_[slot] != free) found(i, slot);
    }
  }

  size_t slot_count() const { return slots_.size(); }

 private:
  // A row with this very hash is never found, and so passes as changed, which is safe.
  static constexpr RowHash free{};
  // Each look is a cache miss, so several are started before the first is needed.
  static constexpr size_t ahead = 16;

  size_t home(const RowHash& hash) const {
    return static_cast<size_t>((Int128{hash[0] >> 1U} * slots_.size()) >> 63U);
  }
  size_t place(const RowHash& hash) const {
    size_t at = home(hash);
    while (slots_[at] != free && slots_[at] != hash) at = at + 1 < slots_.size() ? at + 1 : 0;
    return at;
  }

  std::vector<RowHash> slots_;
};

}  // namespace weir
