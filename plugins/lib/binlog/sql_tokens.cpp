#include "plugins/lib/binlog/sql_tokens.hpp"

namespace weir::mysql {
namespace {

bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

void skip_past(std::string_view& text, std::string_view end) {
  const size_t at = text.find(end);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
}

// The server runs what is in a comment such as /*!50100 ... */, and logs one that it did not run as a plain one.
bool skip_blank(std::string_view& text) {
  if (static_cast<unsigned char>(text[0]) <= ' ') {
    text.remove_prefix(1);
  } else if (text.starts_with("/*!") || text.starts_with("/*M!")) {
    skip_past(text, "!");
    while (!text.empty() && is_digit(text[0])) text.remove_prefix(1);
  } else if (text.starts_with("/*") || text.starts_with("*/")) {
    if (text[0] == '/') text.remove_prefix(2);
    skip_past(text, "*/");
  } else if (text[0] == '#' ||
             (text.starts_with("--") && (text.size() == 2 || static_cast<unsigned char>(text[2]) <= ' '))) {
    skip_past(text, "\n");
  } else {
    return false;
  }
  return true;
}

std::string take_quoted(std::string_view& text, bool backslash_escapes) {
  const char quote = text[0];
  std::string inside;
  size_t at = 1;
  for (; at < text.size(); ++at) {
    const bool has_next = at + 1 < text.size();
    if (text[at] == quote && !(has_next && text[at + 1] == quote)) break;
    if (has_next && (text[at] == quote || (backslash_escapes && text[at] == '\\'))) ++at;
    inside += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return inside;
}

}  // namespace

Tokens::Tokens(std::string_view text, Quoting quoting, size_t most) {
  while (!text.empty() && all_->size() < most) {
    if (skip_blank(text)) continue;
    const char first = text[0];
    if (first == '`' || (first == '"' && quoting.double_quotes_name)) {
      all_->push_back({Token::Kind::name, take_quoted(text, false)});
    } else if (first == '\'' || first == '"') {
      all_->push_back({Token::Kind::text, take_quoted(text, quoting.backslash_escapes)});
    } else {
      const auto length = static_cast<size_t>(std::ranges::find_if_not(text, is_word_part) - text.begin());
      const std::string_view token = text.substr(0, std::max<size_t>(length, 1));
      if (first != ';')
        all_->push_back({length > 0 ? Token::Kind::word : Token::Kind::mark, std::string(token)});
      text.remove_prefix(token.size());
    }
  }
  rest_ = *all_;
}

Tokens Tokens::part(size_t start, size_t count) const {
  Tokens some = *this;
  some.rest_ = rest_.subspan(start, count);
  return some;
}

size_t Tokens::match(size_t place, std::string_view words) const {
  for (size_t at = place; at < rest_.size(); ++at) {
    const std::string_view word = words.substr(0, words.find(' '));
    const Token& token = rest_[at];
    if (token.kind == Token::Kind::name || token.kind == Token::Kind::text ||
        token.text.size() != word.size() || lower_case(token.text) != word)
      break;
    if (word.size() == words.size()) return at + 1 - place;
    words.remove_prefix(word.size() + 1);
  }
  return 0;
}

size_t Tokens::find(std::string_view words) const {
  int depth = 0;
  for (size_t at = 0; at < rest_.size(); ++at) {
    if (depth == 0 && match(at, words) > 0) return at;
    depth += static_cast<int>(match(at, "(")) - static_cast<int>(match(at, ")"));
  }
  return rest_.size();
}

bool Tokens::starts_with(std::string_view words) const { return match(0, words) > 0; }
bool Tokens::has(std::string_view words) const { return find(words) < rest_.size(); }

bool Tokens::take(std::string_view words) {
  const size_t count = match(0, words);
  rest_ = rest_.subspan(count);
  return count > 0;
}

bool Tokens::take_any(std::initializer_list<std::string_view> choices) {
  return std::ranges::any_of(choices, [this](std::string_view words) { return take(words); });
}

Tokens Tokens::take_until(std::string_view words) {
  Tokens before = part(0, find(words));
  rest_ = rest_.subspan(before.rest_.size());
  take(words);
  return before;
}

bool Tokens::starts_with_name() const {
  return !at_end() && (rest_[0].kind == Token::Kind::word || rest_[0].kind == Token::Kind::name);
}

std::string Tokens::take_text() {
  if (at_end()) return "";
  return std::exchange(rest_, rest_.subspan(1)).front().text;
}

TableName Tokens::take_table(const std::string& default_database) {
  std::string first = take_text();
  if (take(".")) return {std::move(first), take_text()};
  return {default_database, std::move(first)};
}

Tokens Tokens::take_brackets() { return take("(") ? take_until(")") : part(0, 0); }

std::vector<Tokens> Tokens::split() const {
  std::vector<Tokens> parts;
  for (Tokens left = *this; !left.at_end();) parts.push_back(left.take_until(","));
  return parts;
}

}  // namespace weir::mysql
