// Tells secrets from the other settings of a program whose settings are not described.
#pragma once

#include <weir/values.hpp>

#include <array>

namespace weir {

// Whether all that a setting of this name holds is taken for a secret.
inline bool names_secret(std::string_view name) {
  const std::string lower = lower_case(name);
  const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
  if (lower == "keys" ||
      std::ranges::any_of(std::array{"key_properties", "primary_key", "replication_key", "keyword"}, has))
    return false;
  return std::ranges::any_of(
      std::array{"token", "secret", "pass", "pwd", "key", "cred", "auth", "url", "uri", "dsn", "conn",
                 "cookie", "cert", "private", "session", "sign", "header", "hook"},
      has);
}

// Whether a text is taken for one under any name: a part of it is a long run of both letters and digits.
inline bool looks_random(std::string_view text) {
  constexpr size_t least_length = 12;
  size_t letters = 0;
  size_t digits = 0;
  for (const char c : lower_case(text)) {
    const bool is_letter = c >= 'a' && c <= 'z';
    if (!is_letter && !is_digit(c)) letters = digits = 0;
    letters += is_letter ? 1U : 0U;
    digits += is_digit(c) ? 1U : 0U;
    if (letters > 1 && digits > 0 && letters + digits >= least_length) return true;
  }
  return false;
}

}  // namespace weir
