// The least and greatest values of a column, by which files and row groups are skipped.
#pragma once

#include <weir/batch.hpp>

#include <bit>
#include <variant>

namespace weir::files {

// What is stored as an integer, a float, or bytes, which compare without a sign. A UUID is its 16 bytes.
using Bound = std::variant<Int128, double, std::string>;

struct Statistics {
  int64_t bytes = 0;
  std::optional<int64_t> nulls;
  // Unknown if absent. NaN is outside them.
  std::optional<Bound> lower;
  std::optional<Bound> upper;
};

// Of a value that is not NULL.
Bound bound_of(const Array& values, size_t row);

std::string uuid_bytes(std::string_view text);
std::string uuid_text(std::string_view bytes);
// Two's complement, the highest byte first. With no width, in as few bytes as hold it.
std::string to_big_endian(Int128 value, size_t width = 0);
Int128 from_big_endian(std::string_view bytes);
// An integer or a float of 4 or 8 bytes, or a boolean of one, the lowest byte first.
Bound from_little_endian(std::string_view bytes, bool is_float);
template <class Value>
std::string to_little_endian(Value value) {
  return {std::bit_cast<std::array<char, sizeof value>>(value).data(), sizeof value};
}

}  // namespace weir::files
