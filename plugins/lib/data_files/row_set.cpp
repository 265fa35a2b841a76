#include "plugins/lib/data_files/row_set.hpp"

#include <weir/builder.hpp>

namespace weir::files {

RowSet::RowSet(const std::vector<Batch>& batches) {
  size_t number = 0;
  for (const Batch& batch : batches) {
    for (const RowHash& hash : hash_rows(batch)) numbers_.emplace(hash, number++);
    values_.resize(batch.columns.size());
    for (size_t i = 0; i < values_.size(); ++i) {
      for (size_t row = 0; row < batch.rows && !batch[i].type().is_float(); ++row) {
        if (!batch[i].is_null(row)) values_[i].push_back(bound_of(batch[i], row));
      }
    }
  }
  for (auto& values : values_) std::ranges::sort(values);
}

bool RowSet::may_be_in(const std::function<Statistics(size_t column)>& statistics) const {
  for (size_t i = 0; i < values_.size(); ++i) {
    if (values_[i].empty()) continue;
    const Statistics known = statistics(i);
    const auto first = known.lower ? std::ranges::lower_bound(values_[i], *known.lower) : values_[i].begin();
    if (first == values_[i].end() || (known.upper && *first > *known.upper)) return false;
  }
  return !numbers_.empty();
}

Batch RowSet::matching(Batch batch) const {
  const auto own = batch.columns.end() - std::ssize(values_);
  const Batch sought{batch.rows, {own, batch.columns.end()}};
  batch.columns.erase(own, batch.columns.end());
  std::vector<size_t> rows;
  find(sought, [&](size_t row, size_t) { rows.push_back(row); });
  return take(batch, rows);
}

void RowSet::find(const Batch& batch, const std::function<void(size_t row, size_t number)>& found) const {
  const auto hashes = hash_rows(batch);
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (const auto entry = numbers_.find(hashes[row]); entry != numbers_.end()) found(row, entry->second);
  }
}

}  // namespace weir::files
