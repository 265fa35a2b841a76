// Numbers, dates and times to and from text, exactly.
#pragma once

#include <weir/type.hpp>

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

namespace weir {

__extension__ using Int128 = __int128;

inline constexpr int64_t micros_per_second = 1'000'000;
inline constexpr int64_t micros_per_day = 86'400 * micros_per_second;
inline constexpr int32_t infinite_date = std::numeric_limits<int32_t>::max();
inline constexpr int64_t infinite_timestamp = std::numeric_limits<int64_t>::max();

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline Int128 power_of_ten(int exponent) {
  static constexpr auto powers = [] {
    std::array<Int128, max_decimal_digits + 1> table{1};
    for (size_t i = 1; i < table.size(); ++i) table[i] = table[i - 1] * 10;
    return table;
  }();
  return powers[static_cast<size_t>(exponent)];
}

// An integer or a float.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number value{};
  const auto* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

inline std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "1" || word == "t" || word == "true") return true;
  if (word == "0" || word == "f" || word == "false") return false;
  return std::nullopt;
}

namespace detail {

// The usual decimal, which is quick to read: a few digits, and no more after the point than the type has.
inline std::optional<Int128> parse_short_decimal(std::string_view text, Type type) {
  if (text.empty() || text.size() > 18) return std::nullopt;
  int64_t value = 0;
  size_t at = 0;
  for (; at < text.size() && is_digit(text[at]); ++at) value = (value * 10) + (text[at] - '0');
  const size_t whole = at;
  if (whole == 0 || (at < text.size() && text[at] != '.')) return std::nullopt;
  if (at < text.size()) ++at;
  const auto places = static_cast<int>(text.size() - at);
  for (; at < text.size() && is_digit(text[at]); ++at) value = (value * 10) + (text[at] - '0');
  if (at < text.size() || places > type.scale || static_cast<int>(whole) > type.precision - type.scale)
    return std::nullopt;
  return value * power_of_ten(type.scale - places);
}

inline std::optional<Int128> parse_any_decimal(std::string_view text, Type type) {
  Int128 value = 0;
  int64_t length = 0;  // Of `value`, in digits.
  int64_t zeros = 0;   // Read but not yet in `value`, so that trailing ones cannot overflow it.
  int64_t shift = type.scale;
  bool point = false;
  bool any_digit = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_digit(c)) {
      any_digit = true;
      shift -= point ? 1 : 0;
      if (c == '0') {
        zeros += length > 0 ? 1 : 0;
        continue;
      }
      length += zeros + 1;
      if (length > type.precision) return std::nullopt;
      value = (value * power_of_ten(static_cast<int>(zeros) + 1)) + (c - '0');
      zeros = 0;
    } else if (c == '.' && !point) {
      point = true;
    } else {
      const auto exponent = c == 'e' || c == 'E' ? parse_number<int16_t>(text.substr(at + 1)) : std::nullopt;
      if (!exponent) return std::nullopt;
      shift += *exponent;
      break;
    }
  }
  if (!any_digit) return std::nullopt;
  if (value == 0) return value;
  shift += zeros;
  if (shift < 0 || length + shift > type.precision) return std::nullopt;
  return value * power_of_ten(static_cast<int>(shift));
}

}  // namespace detail

// The unscaled value, unless a digit would be lost.
inline std::optional<Int128> parse_decimal(std::string_view text, Type type) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  auto value = detail::parse_short_decimal(text, type);
  if (!value) value = detail::parse_any_decimal(text, type);
  return value && negative ? -*value : value;
}

inline std::string format_decimal(Int128 value, int scale) {
  std::string text;
  const bool negative = value < 0;
  for (int written = 0; value != 0 || written <= scale; ++written, value /= 10) {
    if (written == scale && scale > 0) text += '.';
    text += static_cast<char>('0' + std::abs(static_cast<int>(value % 10)));
  }
  if (negative) text += '-';
  return {text.rbegin(), text.rend()};
}

// The shortest text that reads back as the same value.
template <class Float>
std::string format_float(Float value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

namespace detail {

// The calendar repeats every 400 years, which lets std::chrono serve years beyond its own range.
inline constexpr int64_t days_per_cycle = 146'097;

// Reads a text from left to right.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}
  bool done() const { return rest_.empty(); }
  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  // -1 unless at least `least` digits are next.
  [[gnu::always_inline]] int64_t digits(size_t least, size_t most) {
    if (rest_.size() < least) return -1;
    int64_t value = 0;
    size_t count = 0;
    for (; count < least; ++count) {
      if (!is_digit(rest_[count])) return -1;
      value = (value * 10) + (rest_[count] - '0');
    }
    for (; count < most && count < rest_.size() && is_digit(rest_[count]); ++count) {
      value = (value * 10) + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return value;
  }

 private:
  std::string_view rest_;
};

inline std::string padded(int64_t value, size_t width) {
  const std::string text = std::to_string(value);
  return std::string(width - std::min(width, text.size()), '0') + text;
}

inline int64_t floor_divide(int64_t value, int64_t by) { return (value / by) - (value % by < 0 ? 1 : 0); }

}  // namespace detail

// Days since 1970, if there is such a date. The year before 1 is 0.
inline std::optional<int64_t> days_from_civil(int64_t year, int64_t month, int64_t day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year % 400)),
                                         std::chrono::month(static_cast<unsigned>(month)),
                                         std::chrono::day(static_cast<unsigned>(day))};
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() + (year / 400 * detail::days_per_cycle);
}

// Microseconds, and whether finer digits that were not zero were cut.
struct Micros {
  int64_t value = 0;
  bool cut = false;
  int nanos = 0;          // The first three of those digits.
  bool is_finer = false;  // Further ones were cut too.
};

namespace detail {

inline std::optional<int64_t> scan_date(Scanner& in, bool before_christ) {
  const bool negative = in.skip('-');
  int64_t year = in.digits(4, 7);
  if (year < 0 || !in.skip('-')) return std::nullopt;
  const int64_t month = in.digits(2, 2);
  if (!in.skip('-')) return std::nullopt;
  if (negative) year = -year;
  return days_from_civil(before_christ ? 1 - year : year, month, in.digits(2, 2));
}

inline std::optional<Micros> scan_time(Scanner& in) {
  const int64_t hour = in.digits(1, 2);
  const int64_t minute = in.skip(':') ? in.digits(2, 2) : -1;
  const bool has_seconds = in.skip(':');
  const int64_t second = has_seconds ? in.digits(2, 2) : 0;
  if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 59) return std::nullopt;
  Micros time{((((hour * 60) + minute) * 60) + second) * micros_per_second};
  if (has_seconds && in.skip('.')) {
    int64_t unit = micros_per_second * 1000;
    int64_t nanos = 0;
    for (int64_t digit = in.digits(1, 1); digit >= 0; digit = in.digits(1, 1)) {
      unit /= 10;
      nanos += digit * unit;
      time.is_finer = time.is_finer || (unit == 0 && digit != 0);
    }
    if (unit == micros_per_second * 1000) return std::nullopt;
    time.value += nanos / 1000;
    time.nanos = static_cast<int>(nanos % 1000);
    time.cut = time.is_finer || time.nanos != 0;
  }
  if (time.value > micros_per_day) return std::nullopt;
  return time;
}

// Microseconds east of UTC.
inline std::optional<int64_t> scan_offset(Scanner& in) {
  in.skip(' ');
  if (in.skip('Z') || (in.skip('U') && in.skip('T') && in.skip('C'))) return 0;
  const bool west = in.skip('-');
  if (!west && !in.skip('+')) return std::nullopt;
  int64_t seconds = 0;
  for (const int64_t unit : {3600, 60, 1}) {
    if (unit != 3600 && in.done()) break;
    if (unit != 3600) in.skip(':');
    const int64_t part = in.digits(2, 2);
    if (part < 0 || part > 59) return std::nullopt;
    seconds += part * unit;
  }
  return (west ? -seconds : seconds) * micros_per_second;
}

inline bool strip_era(std::string_view& text) {
  if (!text.ends_with(" BC")) return false;
  text.remove_suffix(3);
  return true;
}

inline int infinity_sign(std::string_view text) {
  if (text == "infinity") return 1;
  return text == "-infinity" ? -1 : 0;
}

}  // namespace detail

inline std::optional<int32_t> parse_date(std::string_view text) {
  if (const int sign = detail::infinity_sign(text)) return sign * infinite_date;
  const bool before_christ = detail::strip_era(text);
  detail::Scanner in(text);
  const auto days = detail::scan_date(in, before_christ);
  if (!days || !in.done() || std::abs(*days) >= infinite_date) return std::nullopt;
  return static_cast<int32_t>(*days);
}

inline std::optional<Micros> parse_time(std::string_view text) {
  detail::Scanner in(text);
  const auto time = detail::scan_time(in);
  return in.done() ? time : std::nullopt;
}

// ISO 8601, with a space or a T. Only an instant may have an offset; without one it is in UTC.
inline std::optional<Micros> parse_timestamp(std::string_view text, bool instant) {
  if (const int sign = detail::infinity_sign(text)) return Micros{sign * infinite_timestamp};
  const bool before_christ = detail::strip_era(text);
  detail::Scanner in(text);
  const auto days = detail::scan_date(in, before_christ);
  const auto time = in.skip(' ') || in.skip('T') ? detail::scan_time(in) : Micros{};
  const auto offset = instant && !in.done() ? detail::scan_offset(in) : 0;
  if (!days || !time || !offset || !in.done()) return std::nullopt;
  const Int128 value = (Int128{*days} * micros_per_day) + time->value - *offset;
  if (value >= infinite_timestamp || value <= -infinite_timestamp) return std::nullopt;
  return Micros{static_cast<int64_t>(value), time->cut, time->nanos, time->is_finer};
}

inline std::string format_date(int64_t days) {
  if (std::abs(days) == infinite_date) return days > 0 ? "infinity" : "-infinity";
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % detail::days_per_cycle))};
  const int64_t year = static_cast<int>(date.year()) + (days / detail::days_per_cycle * 400);
  return (year < 0 ? "-" : "") + detail::padded(std::abs(year), 4) + "-" +
         detail::padded(static_cast<unsigned>(date.month()), 2) + "-" +
         detail::padded(static_cast<unsigned>(date.day()), 2);
}

inline std::string format_time(int64_t micros) {
  const int64_t seconds = micros / micros_per_second;
  const int64_t fraction = micros % micros_per_second;
  return detail::padded(seconds / 3600, 2) + ":" + detail::padded(seconds / 60 % 60, 2) + ":" +
         detail::padded(seconds % 60, 2) + (fraction != 0 ? "." + detail::padded(fraction, 6) : "");
}

inline std::string format_timestamp(int64_t micros, bool instant) {
  if (micros == infinite_timestamp) return "infinity";
  if (micros == -infinite_timestamp) return "-infinity";
  const int64_t time = ((micros % micros_per_day) + micros_per_day) % micros_per_day;
  return format_date(detail::floor_divide(micros, micros_per_day)) + " " + format_time(time) +
         (instant ? "+00:00" : "");
}

inline int64_t now_micros() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_1970).count();
}

inline std::optional<std::string> parse_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes(text.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &text[i * 2];
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

namespace detail {

// A number followed by one of `units`, in any letter case.
inline std::optional<int64_t> parse_quantity(
    std::string_view text, std::initializer_list<std::pair<std::string_view, double>> units) {
  const auto split = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number<double>(text.substr(0, split));
  const std::string unit = lower_case(trimmed(text.substr(split)));
  if (!number) return std::nullopt;
  if (unit.empty() && *number == 0) return 0;
  for (const auto& [name, factor] : units) {
    if (name == unit && *number * factor < 1e18) return std::llround(*number * factor);
  }
  return std::nullopt;
}

}  // namespace detail

// "250ms", "90s", "10m", "6h" or "7d".
inline std::optional<std::chrono::microseconds> parse_duration(std::string_view text) {
  const auto micros =
      detail::parse_quantity(text, {{"ms", 1e3}, {"s", 1e6}, {"m", 6e7}, {"h", 3.6e9}, {"d", 8.64e10}});
  return micros ? std::optional(std::chrono::microseconds(*micros)) : std::nullopt;
}

// "512MB" or "2GiB", in bytes.
inline std::optional<int64_t> parse_size(std::string_view text) {
  return detail::parse_quantity(text, {{"b", 1},
                                       {"kb", 1e3},
                                       {"mb", 1e6},
                                       {"gb", 1e9},
                                       {"tb", 1e12},
                                       {"kib", 0x1p10},
                                       {"mib", 0x1p20},
                                       {"gib", 0x1p30},
                                       {"tib", 0x1p40}});
}

}  // namespace weir
