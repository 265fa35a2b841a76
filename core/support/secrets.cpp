#include "core/support/secrets.hpp"

#include <weir/values.hpp>

#include <cctype>
#include <mutex>
#include <set>

#include "core/support/names.hpp"

namespace weir::core {
namespace {

struct LongestFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

struct Secrets {
  std::mutex mutex;
  std::set<std::string, LongestFirst> values;
};

Secrets& secrets() {
  static Secrets all;
  return all;
}

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte =
        text[at] == '%' && at + 2 < text.size() ? parse_hex(text.substr(at + 1, 2)) : std::nullopt;
    result += byte ? *byte : std::string(1, text[at]);
    at += byte ? 2U : 0U;
  }
  return result;
}

void add_url_passwords(std::string_view text) {
  for (size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://", at + 1)) {
    std::string_view rest = text.substr(at + 3);
    rest = rest.substr(0, rest.find_first_of(" \n"));
    const size_t colon = rest.find(':');
    const size_t end = rest.rfind('@');
    if (end == std::string_view::npos || colon > end) continue;
    add_secret(rest.substr(colon + 1, end - colon - 1));
    add_secret(percent_decoded(rest.substr(colon + 1, end - colon - 1)));
  }
}

void add_keyword_passwords(std::string_view text) {
  const std::string lower = lower_case(text);
  for (const std::string_view keyword : {"pwd", "password"}) {
    for (size_t at = lower.find(keyword); at != std::string::npos; at = lower.find(keyword, at + 1)) {
      std::string_view value = trimmed(text.substr(at + keyword.size()));
      if (!value.starts_with('=')) continue;
      value = trimmed(value.substr(1));
      if (value.starts_with('{')) {
        value = value.substr(1, std::min(value.find("};"), value.rfind('}')) - 1);
        add_secret(replace_all(std::string(value), "}}", "}"));
      } else {
        value = value.substr(0, value.find(';'));
      }
      add_secret(value);
    }
  }
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

}  // namespace

void add_secret(std::string_view value) {
  if (trimmed(value).empty()) return;
  const std::scoped_lock lock(secrets().mutex);
  secrets().values.emplace(trimmed(value));
}

void add_passwords_in(std::string_view text) {
  add_url_passwords(text);
  add_keyword_passwords(text);
}

std::string masked(std::string text) {
  // Masking a very short secret inside other words would garble the message, and so spell the secret out.
  constexpr size_t shortest_inside_words = 5;
  const std::scoped_lock lock(secrets().mutex);
  for (const auto& secret : secrets().values) {
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at)) {
      const bool inside =
          (at > 0 && is_word_character(text[at - 1])) || is_word_character(text[at + secret.size()]);
      if (inside && secret.size() < shortest_inside_words) {
        ++at;
        continue;
      }
      text.replace(at, secret.size(), "***");
      at += 3;
    }
  }
  return printable(text);
}

}  // namespace weir::core
