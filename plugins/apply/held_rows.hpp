// A commit's rows while they are few enough to sort out in memory, which is quicker than the scratch
// database.
#pragma once

#include <weir/builder.hpp>

#include <ranges>

#include "plugins/lib/columns/hash_set.hpp"
#include "plugins/lib/scratch/tally.hpp"

namespace weir::apply {

class HeldRows {
 public:
  // `most_bytes` is for all datasets together.
  explicit HeldRows(size_t most_bytes) : most_bytes_(most_bytes) {}

  // False if there is no room for it, or if its sequences say that the last row of a key may not be the
  // latest.
  bool add(const Batch& batch, std::optional<size_t> sequence_column) {
    constexpr size_t bytes_per_key = 24;
    if (sequence_column && !keeps_order(batch[*sequence_column])) return false;
    bytes_.add(batch.byte_size() + (batch.rows * bytes_per_key));
    if (bytes_.of_all() > most_bytes_) return false;
    batches_.push_back(batch);
    return true;
  }

  std::vector<Batch> take_all() {
    bytes_.reset();
    last_sequence_.clear();
    return std::exchange(batches_, {});
  }

  // Only the last row of each key.
  std::vector<Batch> take_last(const std::vector<size_t>& key) {
    std::vector<Batch> batches = take_all();
    size_t rows = 0;
    for (const Batch& batch : batches) rows += batch.rows;
    HashSet seen(rows);
    for (Batch& batch : std::views::reverse(batches)) {
      const auto hashes = hash_rows(batch.select(key));
      std::vector<bool> last(batch.rows);
      for (size_t row = batch.rows; row-- > 0;) last[row] = seen.insert(hashes[row]);
      batch = filter(batch, [&](size_t row) { return last[row]; });
    }
    return batches;
  }

 private:
  bool keeps_order(const Array& sequences) {
    std::string_view last = last_sequence_;
    for (size_t row = 0; row < sequences.size(); ++row) {
      if (sequences.is_null(row)) continue;
      if (sequences.bytes(row) < last) return false;
      last = sequences.bytes(row);
    }
    last_sequence_ = std::string(last);
    return true;
  }

  size_t most_bytes_;
  std::string last_sequence_;
  Tally<HeldRows> bytes_;
  std::vector<Batch> batches_;
};

}  // namespace weir::apply
