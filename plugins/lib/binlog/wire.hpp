// MySQL's ways of putting numbers into bytes.
#pragma once

#include <weir/values.hpp>

namespace weir::mysql {

// Reads a message from left to right.
class Wire {
 public:
  explicit Wire(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) [[unlikely]]
      malformed();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  uint8_t byte() { return static_cast<uint8_t>(bytes(1)[0]); }

  // These take up to eight bytes.
  uint64_t little(size_t count) {
    static_assert(std::endian::native == std::endian::little);
    uint64_t value = 0;
    if (count > sizeof value) malformed();
    std::copy_n(bytes(count).begin(), count, reinterpret_cast<char*>(&value));
    return value;
  }
  int64_t signed_little(size_t count) {
    const size_t spare = 64 - (8 * count);
    return static_cast<int64_t>(little(count) << spare) >> spare;
  }
  uint64_t big(size_t count) {
    uint64_t value = 0;
    for (const char c : bytes(count)) value = (value << 8U) | static_cast<uint8_t>(c);
    return value;
  }

  // A first byte above 250 tells how many bytes the number has.
  uint64_t packed() {
    const uint8_t first = byte();
    if (first < 251) [[likely]]
      return first;
    if (first == 251 || first == 255) malformed();
    return little(first == 254 ? 8 : first - 250U);
  }
  std::string_view packed_bytes() { return bytes(packed()); }

  [[noreturn, gnu::noinline]] static void malformed() {
    throw data_error("the server sent a malformed message");
  }

 private:
  std::string_view rest_;
};

inline void put_little(std::string& to, uint64_t value, size_t count) {
  to.append(reinterpret_cast<const char*>(&value), count);
}

// The lowest bit of each byte comes first.
inline bool has_bit(std::string_view bits, size_t index) {
  return ((static_cast<unsigned char>(bits[index / 8]) >> (index % 8)) & 1U) != 0;
}

// The protocol's numbers for the types of columns.
enum class WireType : uint8_t {
  tiny = 1,
  short_int = 2,
  long_int = 3,
  float32 = 4,
  float64 = 5,
  null = 6,
  old_timestamp = 7,
  long_long = 8,
  int24 = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  string = 254,
  geometry = 255,
};

inline constexpr uint32_t binary_collation = 63;

}  // namespace weir::mysql
