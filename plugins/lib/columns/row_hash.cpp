#include "plugins/lib/columns/row_hash.hpp"

#include <xxhash.h>

#include <numeric>

#include "plugins/lib/columns/conversion.hpp"

namespace weir {
namespace {

// Small enough that its rows, laid out one after the other, stay in the cache.
constexpr size_t rows_at_once = 128;

uint32_t length_at(const Array& column, size_t row) {
  return column.value<uint32_t>(row + 1) - column.value<uint32_t>(row);
}

// Each value takes a byte that tells NULL apart, and text its length too.
void add_sizes(const Array& column, std::span<size_t> sizes) {
  const bool varies = column.type().is_bytes();
  const size_t fixed = 1 + (varies ? sizeof(uint32_t) : byte_width(column.type()));
  for (size_t row = 0; row < sizes.size(); ++row) {
    sizes[row] += column.is_null(row) ? 1 : fixed + (varies ? length_at(column, row) : 0);
  }
}

template <size_t width>
void write_values(const Array& values, std::span<char*> ends) {
  // A copy, which the compiler knows that the bytes written cannot change.
  const Array column(values.type(), values.offset(), values.size(), values.buffers(), nullptr);
  const auto* const bytes = static_cast<const char*>(column.buffers()[2]);
  for (size_t row = 0; row < ends.size(); ++row) {
    char* end = ends[row];
    if (column.is_null(row)) {
      *end++ = 0;
    } else if constexpr (width > 0) {
      *end++ = 1;
      const auto value = column.value<std::array<char, width>>(row);
      std::memcpy(end, &value, width);
      end += width;
    } else if (column.type().is_bytes()) {
      *end++ = 1;
      const uint32_t length = length_at(column, row);
      std::memcpy(end, &length, sizeof length);
      end = std::copy_n(bytes + column.value<uint32_t>(row), length, end + sizeof length);
    } else {
      *end++ = column.boolean(row) ? 2 : 1;
    }
    ends[row] = end;
  }
}

void write_column(const Array& column, std::span<char*> ends) {
  switch (byte_width(column.type())) {
    case 1: write_values<1>(column, ends); break;
    case 2: write_values<2>(column, ends); break;
    case 4: write_values<4>(column, ends); break;
    case 8: write_values<8>(column, ends); break;
    case 16: write_values<16>(column, ends); break;
    case 32: write_values<32>(column, ends); break;
    default: write_values<0>(column, ends);
  }
}

}  // namespace

RowHash hash_text(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

std::vector<RowHash> hash_rows(const Batch& batch) {
  std::vector<RowHash> hashes;
  hashes.reserve(batch.rows);
  std::string buffer;
  for (size_t first = 0; first < batch.rows; first += rows_at_once) {
    Batch part = batch.slice(first, std::min(rows_at_once, batch.rows - first));
    for (Array& column : part.columns) {
      if (column.type().is_nested()) column = as_text(column);
    }
    std::vector<size_t> sizes(part.rows);
    for (const Array& column : part.columns) add_sizes(column, sizes);
    buffer.resize(std::reduce(sizes.begin(), sizes.end()));
    std::vector<char*> ends(part.rows, buffer.data());
    for (size_t row = 1; row < part.rows; ++row) ends[row] = ends[row - 1] + sizes[row - 1];
    for (const Array& column : part.columns) write_column(column, ends);
    for (size_t row = 0; row < part.rows; ++row)
      hashes.push_back(hash_text({ends[row] - sizes[row], sizes[row]}));
  }
  return hashes;
}

}  // namespace weir
