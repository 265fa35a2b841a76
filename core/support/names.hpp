// Matching, suggesting and hashing names.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::core {

// Case-sensitive; % stands for any text.
bool matches(std::string_view pattern, std::string_view text);
inline bool is_pattern(std::string_view text) { return text.find('%') != std::string_view::npos; }

std::vector<std::string> names_of(const auto& items, const auto& name_of) {
  std::vector<std::string> names;
  for (const auto& item : items) names.emplace_back(std::invoke(name_of, item));
  return names;
}

// "; did you mean 'x'?" if one of `known` is near, else the list of them if it is short.
std::string suggestion(std::string_view given, const std::vector<std::string>& known);

// 16 hex digits. They are stored, so the function must never change.
std::string stable_hash(std::string_view text);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

}  // namespace weir::core
