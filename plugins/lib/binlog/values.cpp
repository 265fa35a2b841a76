#include "plugins/lib/binlog/values.hpp"

#include "plugins/lib/binlog/table_map.hpp"

namespace weir::mysql {

std::string CivilTime::date_text() const { return std::format("{:04}-{:02}-{:02}", year, month, day); }

std::string CivilTime::time_text(uint32_t digits) const {
  return std::format("{}{:02}:{:02}:{:02}", is_negative ? "-" : "", hour, minute, second) +
         (digits > 0 ? std::format(".{:06}", micros).substr(0, digits + 1) : "");
}

// Nine digits go into four bytes, and the odd ones into fewer at the outer ends. The first bit is set unless the
// number is negative, and then all bits are inverted.
std::string decimal_text(std::string_view bytes, size_t precision, size_t scale) {
  if (bytes.empty() || scale > precision) Wire::malformed();
  const bool is_negative = (static_cast<unsigned char>(bytes[0]) & 0x80U) == 0;
  Wire wire(bytes);
  std::string text = is_negative ? "-" : "";
  const auto take = [&](size_t digits) {
    if (digits == 0) return;
    const size_t count = decimal_bytes(digits);
    const uint64_t sign = wire.rest().size() == bytes.size() ? uint64_t{0x80} << (8 * (count - 1)) : 0;
    uint64_t value = wire.big(count) ^ sign ^ (is_negative ? (uint64_t{1} << (8 * count)) - 1 : 0);
    text.append(digits, '0');
    for (size_t i = 1; i <= digits; ++i, value /= 10)
      text[text.size() - i] = static_cast<char>('0' + (value % 10));
  };
  const size_t start = text.size();
  text += '0';
  take((precision - scale) % 9);
  for (size_t i = 0; i < (precision - scale) / 9; ++i) take(9);
  text.erase(start, std::min(text.find_first_not_of('0', start), text.size() - 1) - start);
  if (scale > 0) text += '.';
  for (size_t i = 0; i < scale / 9; ++i) take(9);
  take(scale % 9);
  return text;
}

CivilTime unpack_time(uint64_t bits) {
  return {.hour = (bits >> 12U) & 0x3FFU,
          .minute = static_cast<uint32_t>((bits >> 6U) & 0x3FU),
          .second = static_cast<uint32_t>(bits & 0x3FU)};
}

CivilTime unpack_datetime(uint64_t bits) {
  CivilTime time = unpack_time(bits & 0x1FFFFU);
  const auto months = static_cast<uint32_t>((bits >> 22U) & 0x1FFFFU);
  time.year = months / 13;
  time.month = months % 13;
  time.day = static_cast<uint32_t>((bits >> 17U) & 0x1FU);
  return time;
}

}  // namespace weir::mysql
