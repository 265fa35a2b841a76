// The log has text in each column's own character set, while the server converts what a query reads. No library
// maps every character as the server does, so the server is asked for each one, the first time that it comes.
#pragma once

#include <array>
#include <unordered_map>

#include "plugins/lib/mysql_sql/session.hpp"

namespace weir::mysql {

class Charset {
 public:
  Charset(mysql_sql::Session& session, std::string name, size_t most_bytes)
      : session_(session), name_(std::move(name)), most_bytes_(most_bytes) {}

  std::string to_utf8(std::string_view text);

 private:
  void learn_first_of(std::string_view text);

  mysql_sql::Session& session_;
  std::string name_;
  size_t most_bytes_;  // Of a character.
  std::array<std::string, 256> short_;
  std::unordered_map<std::string, std::string> long_;
};

class Charsets {
 public:
  explicit Charsets(mysql_sql::Session& session) : session_(session) {}

  // Null if its text needs no converting.
  Charset* of_collation(uint32_t id);

 private:
  mysql_sql::Session& session_;
  std::map<std::string, Charset> by_name_;
  std::map<uint32_t, Charset*> by_collation_;
};

}  // namespace weir::mysql
