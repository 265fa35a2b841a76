// Row hashes as columns, for the scratch database.
#pragma once

#include <weir/builder.hpp>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::compare {

inline Schema hash_columns() { return {{"high", Kind::int64}, {"low", Kind::int64}}; }

inline Schema with_hash(Schema columns) {
  std::ranges::copy(hash_columns(), std::back_inserter(columns));
  return columns;
}

template <class Hashes>
Batch with_hashes(Batch rows, const Hashes& hashes) {
  BatchBuilder halves(hash_columns());
  for (const RowHash& hash : hashes) {
    halves[0].append_value(hash[0]);
    halves[1].append_value(hash[1]);
  }
  rows.rows = hashes.size();
  std::ranges::copy(halves.finish().columns, std::back_inserter(rows.columns));
  return rows;
}

}  // namespace weir::compare
