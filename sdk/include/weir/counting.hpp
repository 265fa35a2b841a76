// Counts a table's rows by scanning it, for a target that has no quicker way. See WeirCount.
#pragma once

#include <weir/builder.hpp>
#include <weir/event.hpp>
#include <weir/json.hpp>

namespace weir {

// `stored` has the table's columns, and `scan` visits all rows with some of them.
inline RowCount count_by_scan(const Schema& stored, const Json& where, const std::string& summed,
                              const std::function<void(const Schema&, const BatchVisitor&)>& scan) {
  Schema scanned = stored.where(
      [&](const Column& column) { return where.contains(column.name) || column.name == summed; });
  if (scanned.empty()) scanned = {stored.at(0)};
  const auto key = scanned.find(summed);
  RowCount count;
  scan(scanned, [&](Batch batch) {
    for (const auto& item : where.items()) {
      const Array values = batch[scanned.index_of(item.key())];
      batch = filter(batch, [&](size_t row) {
        return values.is_null(row) ? item.value().is_null() : item.value() == values.text(row);
      });
    }
    count.rows += static_cast<int64_t>(batch.rows);
    for (size_t row = 0; key && row < batch.rows; ++row)
      count.sum += batch[*key].is_null(row) ? 0 : static_cast<uint64_t>(batch[*key].integer(row));
  });
  return count;
}

}  // namespace weir
