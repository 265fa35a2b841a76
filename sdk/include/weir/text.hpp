// Small helpers for names and messages.
#pragma once

#include <weir/error.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace weir {

// Only ASCII letters change, as in the identifiers of most databases.
inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

inline std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

template <class Range, class Projection = std::identity>
std::string join(const Range& items, std::string_view separator = ", ", const Projection& text_of = {}) {
  std::string result;
  bool first = true;
  for (const auto& item : items) {
    if (!first) result += separator;
    result += std::invoke(text_of, item);
    first = false;
  }
  return result;
}

// Wraps `text` in `mark` and doubles the marks inside, as SQL does for names and strings.
inline std::string enclosed(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char c : text) {
    if (c == mark) result += mark;
    result += c;
  }
  return result + mark;
}

// How many bytes at the start of `text` are valid UTF-8.
inline size_t valid_utf8_bytes(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    uint64_t word = 0;
    if (at + sizeof word <= text.size()) {
      std::memcpy(&word, text.data() + at, sizeof word);
      if ((word & 0x8080808080808080U) == 0) {
        at += sizeof word;
        continue;
      }
    }
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead < 0x80) {
      ++at;
      continue;
    }
    const size_t length = 2U + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
    if (lead < 0xC2 || lead > 0xF4 || at + length > text.size()) return at;
    uint32_t point = lead & (0x7FU >> length);
    for (size_t i = 1; i < length; ++i) {
      const auto next = static_cast<unsigned char>(text[at + i]);
      if ((next & 0xC0U) != 0x80U) return at;
      point = (point << 6U) | (next & 0x3FU);
    }
    const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
    if (overlong || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return at;
    at += length;
  }
  return at;
}

inline bool is_ascii(std::string_view text) {
  uint64_t seen = 0;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    seen |= word;
  }
  for (; at < text.size(); ++at) seen |= static_cast<unsigned char>(text[at]);
  return (seen & 0x8080808080808080U) == 0;
}

inline bool is_utf8(std::string_view text) { return is_ascii(text) || valid_utf8_bytes(text) == text.size(); }

inline std::string to_hex(std::string_view bytes) {
  static constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  result.reserve(bytes.size() * 2);
  for (const char c : bytes) {
    result += digits[static_cast<unsigned char>(c) >> 4U];
    result += digits[static_cast<unsigned char>(c) & 0xFU];
  }
  return result;
}

// Any bytes as a valid C string: NULs and what is not UTF-8 become \xNN.
inline std::string printable(std::string_view bytes) {
  std::string result;
  while (!bytes.empty()) {
    const auto valid = bytes.substr(0, valid_utf8_bytes(bytes));
    for (const char c : valid) result += c == '\0' ? std::string_view("\\x00") : std::string_view(&c, 1);
    bytes.remove_prefix(valid.size());
    if (bytes.empty()) break;
    result += "\\x" + to_hex(bytes.substr(0, 1));
    bytes.remove_prefix(1);
  }
  return result;
}

// A name or value for a message: quoted, and shortened if it is long.
inline std::string shown(std::string_view text) {
  const auto start = cut_to(text, 120);
  return "'" + printable(start) + (start.size() < text.size() ? "...'" : "'");
}

}  // namespace weir
