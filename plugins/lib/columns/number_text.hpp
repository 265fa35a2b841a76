// What can be told of a number from its text.
#pragma once

#include <weir/values.hpp>

namespace weir {

// Without the zeros at either end.
inline std::string significant_digits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, std::not_fn(is_digit));
  digits.erase(0, digits.find_first_not_of('0'));
  return digits.erase(digits.find_last_not_of('0') + 1);
}

// Whether a float or a double would give back every digit.
template <class Float>
bool survives_as(std::string_view number) {
  if (number.size() <= std::numeric_limits<Float>::digits10 &&
      number.find_first_of("eE") == std::string_view::npos)
    return true;
  const auto value = parse_number<Float>(number);
  return value && significant_digits(format_float(*value)) == significant_digits(number);
}

// simdjson looks at a number only when it is asked to convert it.
inline bool is_json_number(std::string_view text) {
  size_t at = text.starts_with('-') ? 1 : 0;
  if (at + 1 < text.size() && text[at] == '0' && is_digit(text[at + 1])) return false;
  const auto digits = [&] {
    const size_t start = at;
    while (at < text.size() && is_digit(text[at])) ++at;
    return at > start;
  };
  const auto skip = [&](char one, char other) {
    const bool there = at < text.size() && (text[at] == one || text[at] == other);
    at += there ? 1 : 0;
    return there;
  };
  if (!digits() || (skip('.', '.') && !digits())) return false;
  if (!skip('e', 'E')) return at == text.size();
  skip('+', '-');
  return digits() && at == text.size();
}

}  // namespace weir
