// 128-bit hashes of rows. Watermarks store them, so the function must never change.
#pragma once

#include <weir/batch.hpp>

namespace weir {

using RowHash = std::array<uint64_t, 2>;

// Rows are equal if their types and values are; NULL equals NULL.
std::vector<RowHash> hash_rows(const Batch& batch);
RowHash hash_text(std::string_view text);

}  // namespace weir
