// A commit's rows while they are few enough to sort out in memory, which is quicker than the scratch
// database.
#pragma once

#include <weir/builder.hpp>

#include <ranges>
#include <unordered_set>

#include "plugins/common/row_hash.hpp"

namespace weir::apply {

class HeldRows {
 public:
  explicit HeldRows(size_t most_bytes) : most_bytes_(most_bytes) {}

  // False if there is no room for it.
  bool add(const Batch& batch) {
    constexpr size_t bytes_per_key = 64;
    bytes_ += batch.byte_size() + (batch.rows * bytes_per_key);
    if (bytes_ <= most_bytes_) batches_.push_back(batch);
    return bytes_ <= most_bytes_;
  }

  std::vector<Batch> take_all() {
    bytes_ = 0;
    return std::exchange(batches_, {});
  }

  // Only the last row of each key.
  std::vector<Batch> take_last(const std::vector<size_t>& key) {
    const auto first_half = [](const RowHash& hash) { return static_cast<size_t>(hash[0]); };
    std::unordered_set<RowHash, decltype(first_half)> seen;
    std::vector<Batch> batches = take_all();
    for (Batch& batch : std::views::reverse(batches)) {
      const auto hashes = hash_rows(batch.select(key));
      std::vector<bool> last(batch.rows);
      for (size_t row = batch.rows; row-- > 0;) last[row] = seen.insert(hashes[row]).second;
      batch = filter(batch, [&](size_t row) { return last[row]; });
    }
    return batches;
  }

 private:
  size_t most_bytes_;
  size_t bytes_ = 0;
  std::vector<Batch> batches_;
};

}  // namespace weir::apply
