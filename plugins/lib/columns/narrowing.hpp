// A batch that came through the ABI is freed as a whole, so any one of its columns keeps the others alive.
#pragma once

#include <weir/builder.hpp>

#include <numeric>

namespace weir {

// `part` was taken from a batch of `whole_bytes`. If it is small beside that, this is a copy.
inline Batch cut_loose(Batch part, size_t whole_bytes) {
  if (part.byte_size() * 4 >= whole_bytes) return part;
  std::vector<size_t> rows(part.rows);
  std::iota(rows.begin(), rows.end(), 0);
  for (Array& column : part.columns) {
    ColumnBuilder copy(column.type());
    copy.append_from(column, rows);
    column = copy.finish();
  }
  return part;
}

}  // namespace weir
