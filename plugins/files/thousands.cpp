#include "plugins/files/thousands.hpp"

#include <algorithm>

namespace weir::files {

std::optional<std::string> ungrouped(std::string_view number, char mark) {
  std::string plain;
  const auto take = [&](size_t count) {
    plain += number.substr(0, count);
    number.remove_prefix(count);
  };
  const auto digits = [&] { return std::min(number.size(), number.find_first_not_of("0123456789")); };
  const auto skip = [&](std::string_view text) {
    const bool found = number.starts_with(text);
    if (found) number.remove_prefix(text.size());
    return found;
  };
  const auto skip_mark = [&] {
    return skip({&mark, 1}) || (mark == ' ' && (skip("\u00A0") || skip("\u202F")));
  };

  if (number.starts_with('-')) take(1);
  if (digits() == 0 || digits() > 3 || number.starts_with('0')) return std::nullopt;
  take(digits());
  if (!skip_mark()) return std::nullopt;
  while (digits() == 3) {
    take(3);
    if (!skip_mark()) return plain.append(number);
  }
  return std::nullopt;
}

}  // namespace weir::files
