// A statement as a list of words, names, texts and marks, without its comments.
#pragma once

#include <memory>
#include <span>

#include "plugins/lib/binlog/table_name.hpp"

namespace weir::mysql {

// The parts of sql_mode that say how a statement reads.
struct Quoting {
  bool double_quotes_name = false;
  bool backslash_escapes = true;
};

// A part of that list, which is taken from its start. Words are given in lower case, and match any.
class Tokens {
 public:
  Tokens(std::string_view text, Quoting quoting, size_t most = SIZE_MAX);

  bool at_end() const { return rest_.empty(); }
  // Several words or marks are separated by spaces.
  bool starts_with(std::string_view words) const;
  bool take(std::string_view words);
  bool take_any(std::initializer_list<std::string_view> choices);
  // Outside brackets.
  bool has(std::string_view words) const;
  // What comes before the words, outside brackets. They are taken too. Without them, it takes all.
  Tokens take_until(std::string_view words);

  bool starts_with_name() const;
  // Of the next token, without its quotes. It is "" at the end.
  std::string take_text();
  TableName take_table(const std::string& default_database);
  // What is inside the brackets that come next, if any do.
  Tokens take_brackets();
  // At the commas outside brackets.
  std::vector<Tokens> split() const;

 private:
  struct Token {
    enum class Kind : uint8_t { word, name, text, mark } kind;
    std::string text;
  };

  Tokens part(size_t start, size_t count) const;
  size_t find(std::string_view words) const;
  // How many tokens they are, or 0 if they do not come at that place.
  size_t match(size_t place, std::string_view words) const;

  std::shared_ptr<std::vector<Token>> all_ = std::make_shared<std::vector<Token>>();
  std::span<const Token> rest_;
};

}  // namespace weir::mysql
