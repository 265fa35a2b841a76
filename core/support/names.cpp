#include "core/support/names.hpp"

#include <xxhash.h>
#include <boost/algorithm/string/replace.hpp>
#include <weir/text.hpp>

#include <format>
#include <numeric>

namespace weir::core {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

bool matches(std::string_view pattern, std::string_view text) {
  const size_t first = pattern.find('%');
  if (first == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, first))) return false;
  text.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  for (size_t next = pattern.find('%'); next != std::string_view::npos; next = pattern.find('%')) {
    const size_t found = text.find(pattern.substr(0, next));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + next);
    pattern.remove_prefix(next + 1);
  }
  return text.ends_with(pattern);
}

std::string suggestion(std::string_view given, const std::vector<std::string>& known) {
  constexpr size_t max_compared_bytes = 200;
  const std::string wanted = lower_case(given.substr(0, max_compared_bytes));
  const std::string* nearest = nullptr;
  size_t least = std::max<size_t>(2, wanted.size() / 3) + 1;
  for (const auto& name : known) {
    const size_t distance = edit_distance(wanted, lower_case(name));
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return "; did you mean " + shown(*nearest) + "?";
  return known.empty() || known.size() > 24 ? "" : "; the choices are " + join(known);
}

std::string stable_hash(std::string_view text) {
  return std::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  boost::replace_all(text, from, to);
  return text;
}

}  // namespace weir::core
