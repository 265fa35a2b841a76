// Rows to look for in files: by their values, and first by the bounds that could hold them.
#pragma once

#include <unordered_map>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/formats/statistics.hpp"

namespace weir::files {

class RowSet {
 public:
  // Rows are numbered as they come.
  explicit RowSet(const std::vector<Batch>& batches);

  // Whether a part with those statistics, asked for by column, may have any of the rows.
  bool may_be_in(const std::function<Statistics(size_t column)>& statistics) const;
  // Calls `found` for each row of the batch that is in the set, with its number there.
  void find(const Batch& batch, const std::function<void(size_t row, size_t number)>& found) const;

  // Of a batch whose last columns are the set's: the rows that are in it, without those columns.
  Batch matching(Batch batch) const;

 private:
  struct FirstHalf {
    size_t operator()(const RowHash& hash) const noexcept { return hash[0]; }
  };

  std::unordered_map<RowHash, size_t, FirstHalf> numbers_;
  std::vector<std::vector<Bound>>
      values_;  // Sorted, for each column. None are kept of floats, which have NaN.
};

}  // namespace weir::files
