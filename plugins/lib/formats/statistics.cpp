#include "plugins/lib/formats/statistics.hpp"

namespace weir::files {
namespace {

template <class Value>
Value read_as(std::string_view bytes) {
  Value value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace

Bound bound_of(const Array& values, size_t row) {
  if (plain_type(values.type()).is_text() && values.type().is_extended()) return values.text(row);
  switch (values.type().kind) {
    case Kind::boolean: return Int128{values.boolean(row) ? 1 : 0};
    case Kind::float32: return double{values.value<float>(row)};
    case Kind::float64: return values.value<double>(row);
    case Kind::uuid: return uuid_bytes(values.bytes(row));
    default:
      return values.type().is_bytes() ? Bound(std::string(values.bytes(row))) : Bound(values.integer(row));
  }
}

std::string uuid_bytes(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  const auto bytes = parse_hex(digits);
  if (!bytes || bytes->size() != 16) throw data_error(shown(text) + " is not a UUID");
  return *bytes;
}

std::string uuid_text(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const size_t at : {20U, 16U, 12U, 8U}) text.insert(at, "-");
  return text;
}

std::string to_big_endian(Int128 value, size_t width) {
  std::string bytes;
  for (bool more = true; more;) {
    bytes.insert(bytes.begin(), static_cast<char>(value & 0xFF));
    const bool sign_is_set = (value & 0x80) != 0;
    value >>= 8U;
    more = width > 0 ? bytes.size() < width : value != (sign_is_set ? -1 : 0);
  }
  return bytes;
}

Int128 from_big_endian(std::string_view bytes) {
  Int128 value = !bytes.empty() && (static_cast<unsigned char>(bytes[0]) & 0x80U) != 0 ? -1 : 0;
  for (const char byte : bytes) value = (value << 8U) | static_cast<unsigned char>(byte);
  return value;
}

Bound from_little_endian(std::string_view bytes, bool is_float) {
  if (is_float) return bytes.size() == 4 ? double{read_as<float>(bytes)} : read_as<double>(bytes);
  return Int128{bytes.size() <= 4 ? read_as<int32_t>(bytes) : read_as<int64_t>(bytes)};
}

}  // namespace weir::files
