// A bad row that a stage has found.
#pragma once

#include <weir/rejection.hpp>

namespace weir {

// Without a key, its file is all that tells where the row is.
inline Rejection placed_rejection(const Schema& feed, const Batch& batch, size_t row,
                                  const std::string& column, const std::string& reason) {
  Rejection rejection = reject_row(feed, batch, row, column, reason);
  const auto file = feed.find(WEIR_COLUMN_FILE);
  if (file && rejection.key.empty() && !batch[*file].is_null(row))
    rejection.place = batch[*file].text(row) + ", " + rejection.place;
  return rejection;
}

}  // namespace weir
