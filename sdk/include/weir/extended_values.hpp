// Values of the extended types to and from text, exactly.
#pragma once

#include <weir/json.hpp>

namespace weir {

// Nanoseconds, and whether finer digits that were not zero were cut.
struct Nanos {
  int64_t value = 0;
  bool cut = false;
};

// Nothing outside the years 1677 to 2262.
inline std::optional<Nanos> to_nanos(const std::optional<Micros>& micros) {
  if (!micros) return std::nullopt;
  if (std::abs(micros->value) == infinite_timestamp) return Nanos{micros->value};
  const Int128 value = (Int128{micros->value} * 1000) + micros->nanos;
  if (value >= infinite_timestamp || value <= -infinite_timestamp) return std::nullopt;
  return Nanos{static_cast<int64_t>(value), micros->is_finer};
}

// `type` has nanoseconds.
inline std::string format_nanos(int64_t nanos, Type type) {
  if (nanos == infinite_timestamp || nanos == -infinite_timestamp) return format_timestamp(nanos, false);
  constexpr int64_t per_second = micros_per_second * 1000;
  const int64_t whole = detail::floor_divide(nanos, per_second) * micros_per_second;
  return (type == Kind::time_ns ? format_time(whole) : format_timestamp(whole, false)) + "." +
         detail::padded(((nanos % per_second) + per_second) % per_second, 9) +
         (type == Kind::instant_ns ? "Z" : "");
}

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t nanos = 0;
};

inline std::string format_interval(Interval interval) {
  std::string text;
  bool follows_negative = false;
  const auto lead = [&](int64_t value) {
    text += text.empty() ? "" : " ";
    if (std::exchange(follows_negative, value < 0) && value > 0) text += '+';
  };
  for (const auto& [count, unit] :
       {std::pair{interval.months / 12, " year"}, {interval.months % 12, " mon"}, {interval.days, " day"}}) {
    if (count == 0) continue;
    lead(count);
    text += std::to_string(count) + unit + (count == 1 ? "" : "s");
  }
  if (interval.nanos == 0 && !text.empty()) return text;
  lead(interval.nanos);
  constexpr int64_t per_second = micros_per_second * 1000;
  text += (interval.nanos < 0 ? "-" : "") +
          format_time(std::abs(interval.nanos / per_second) * micros_per_second);
  std::string fraction = "." + detail::padded(std::abs(interval.nanos % per_second), 9);
  return text + fraction.erase(fraction.find_last_not_of(".0") + 1);
}

namespace detail {

// Such as "-100:00:01.5".
inline std::optional<Int128> parse_elapsed(std::string_view text) {
  const size_t colon = text.find(':');
  const auto hours = parse_number<int64_t>(text.substr(0, colon));
  const auto rest = to_nanos(parse_time("0" + std::string(text.substr(colon))));
  if (!hours || !rest || rest->cut) return std::nullopt;
  const Int128 whole = Int128{*hours} * 3600 * micros_per_second * 1000;
  return text.starts_with('-') ? whole - rest->value : whole + rest->value;
}

}  // namespace detail

inline std::optional<Interval> parse_interval(std::string_view text) {
  const auto next_word = [&] {
    const std::string_view word = text.substr(0, text.find(' '));
    text = trimmed(text.substr(word.size()));
    return word;
  };
  if (text.empty()) return std::nullopt;
  Int128 months = 0;
  Int128 days = 0;
  Int128 nanos = 0;
  while (!text.empty()) {
    const std::string_view word = next_word();
    if (word.find(':') != std::string_view::npos) {
      const auto elapsed = detail::parse_elapsed(word);
      if (!elapsed) return std::nullopt;
      nanos += *elapsed;
      continue;
    }
    const auto count = parse_number<int32_t>(word);
    std::string_view unit = next_word();
    if (unit.ends_with('s')) unit.remove_suffix(1);
    if (!count || (unit != "year" && unit != "mon" && unit != "month" && unit != "day")) return std::nullopt;
    (unit == "day" ? days : months) += Int128{*count} * (unit == "year" ? 12 : 1);
  }
  const Interval interval{static_cast<int32_t>(months), static_cast<int32_t>(days),
                          static_cast<int64_t>(nanos)};
  const bool fits = interval.months == months && interval.days == days && interval.nanos == nanos;
  return fits ? std::optional(interval) : std::nullopt;
}

// The unscaled value of a wide decimal: two's complement, the lowest part first.
using Int256 = std::array<uint32_t, 8>;

namespace detail {

inline void negate(Int256& value) {
  uint64_t carry = 1;
  for (uint32_t& part : value) {
    carry += ~part;
    part = static_cast<uint32_t>(carry);
    carry >>= 32U;
  }
}

}  // namespace detail

inline std::string format_wide_decimal(Int256 value, int scale) {
  const bool negative = (value.back() >> 31U) != 0;
  if (negative) detail::negate(value);
  std::string text;
  for (int written = 0; value != Int256{} || written <= scale; ++written) {
    uint64_t rest = 0;
    for (size_t i = value.size(); i-- > 0; rest %= 10) {
      rest = (rest << 32U) | value[i];
      value[i] = static_cast<uint32_t>(rest / 10);
    }
    if (written == scale && scale > 0) text += '.';
    text += static_cast<char>('0' + rest);
  }
  if (negative) text += '-';
  return {text.rbegin(), text.rend()};
}

// Nothing if a digit would be lost.
inline std::optional<Int256> parse_wide_decimal(std::string_view text, Type type) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const size_t mark = text.find_first_of("eE");
  const auto exponent =
      mark != std::string_view::npos ? parse_number<int16_t>(text.substr(mark + 1)) : int16_t{0};
  std::string digits(text.substr(0, mark));
  int64_t shift = type.scale + exponent.value_or(0);
  if (const size_t point = digits.find('.'); point != std::string::npos)
    shift -= std::ssize(digits.erase(point, 1)) - static_cast<int64_t>(point);
  if (!exponent || digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
  digits.erase(0, digits.find_first_not_of('0'));
  for (; digits.ends_with('0'); ++shift) digits.pop_back();
  Int256 value{};
  if (digits.empty()) return value;
  if (shift < 0 || std::ssize(digits) + shift > type.precision) return std::nullopt;
  for (const char digit : digits.append(static_cast<size_t>(shift), '0')) {
    auto carry = static_cast<uint64_t>(digit - '0');
    for (uint32_t& part : value) {
      carry += uint64_t{part} * 10;
      part = static_cast<uint32_t>(carry);
      carry >>= 32U;
    }
  }
  if (negative) detail::negate(value);
  return value;
}

// As a string of JSON.
inline std::string json_quoted(std::string_view text) {
  const auto is_plain = [](char c) { return static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? '"' + std::string(text) + '"' : Json(text).dump();
}

// Whether JSON can stand inside more JSON as it is, and be told from a string, from NULL and from the spaces
// round it.
inline bool nests_in_json(std::string_view text) {
  return (text.starts_with('{') || text.starts_with('[')) && trimmed(text) == text && Json::accept(text);
}

namespace detail {

// Cuts JSON into its parts, and so keeps every digit of a number.
class JsonParts {
 public:
  // Nothing has `open` before it and `close` after it unless `is_whole`.
  JsonParts(std::string_view text, char open, char close)
      : is_whole_(text.size() >= 2 && text.front() == open && text.back() == close),
        rest_(is_whole_ ? trimmed(text.substr(1, text.size() - 2)) : "") {}

  bool is_whole() const { return is_whole_; }
  bool done() const { return rest_.empty(); }

  // Up to the next `separator` that is not inside a value.
  std::string_view next(char separator) {
    size_t at = 0;
    bool in_string = false;
    for (int depth = 0; at < rest_.size() && (in_string || depth != 0 || rest_[at] != separator); ++at) {
      const char c = rest_[at];
      if (c == '"') in_string = !in_string;
      if (in_string && c == '\\') ++at;
      if (!in_string) depth += (c == '[' || c == '{' ? 1 : 0) - (c == ']' || c == '}' ? 1 : 0);
    }
    const std::string_view part = trimmed(rest_.substr(0, at));
    is_whole_ = is_whole_ && !part.empty() && at + 1 != rest_.size();
    rest_.remove_prefix(std::min(rest_.size(), at + 1));
    return part;
  }

 private:
  bool is_whole_;
  std::string_view rest_;
};

// The text of a string, or any other value as it is written.
inline std::optional<std::string> json_unquoted(std::string_view value) {
  if (!value.starts_with('"')) return std::string(value);
  if (value.find_first_of("\\\"", 1) + 1 == value.size() && value.back() == '"')
    return std::string(value.substr(1, value.size() - 2));
  const Json parsed = Json::parse(value, nullptr, false);
  return parsed.is_string() ? std::optional(parsed.get<std::string>()) : std::nullopt;
}

}  // namespace detail
}  // namespace weir
