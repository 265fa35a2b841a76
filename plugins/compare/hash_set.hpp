// A set of row hashes that is built once and then only asked.
#pragma once

#include <deque>

#include "plugins/common/row_hash.hpp"

namespace weir::compare {

class HashSet {
 public:
  // What a hash takes at the peak, when it is both in the list and in the set.
  static constexpr size_t bytes_per_hash = 40;

  explicit HashSet(const std::deque<RowHash>& hashes) : slots_(hashes.size() + (hashes.size() / 2) + 1) {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (i + ahead < hashes.size()) __builtin_prefetch(&slots_[home(hashes[i + ahead])]);
      slots_[place(hashes[i])] = hashes[i];
    }
  }

  // Calls `found` with the index of each of `hashes` that is in the set.
  template <class Found>
  void find(const std::vector<RowHash>& hashes, const Found& found) const {
    for (size_t i = 0; i < hashes.size(); ++i) {
      if (i + ahead < hashes.size()) __builtin_prefetch(&slots_[home(hashes[i + ahead])]);
      if (slots_[place(hashes[i])] != free) found(i);
    }
  }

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

}  // namespace weir::compare
