#include "plugins/lib/binlog/charset.hpp"

#include <format>

#include "plugins/lib/binlog/wire.hpp"

namespace weir::mysql {

std::string Charset::to_utf8(std::string_view text) {
  std::string converted;
  converted.reserve(text.size());
  while (!text.empty()) {
    const std::string* character = &short_[static_cast<uint8_t>(text[0])];
    size_t length = 1;
    while (character->empty() && length < std::min(most_bytes_, text.size())) {
      const auto found = long_.find(std::string(text.substr(0, ++length)));
      if (found != long_.end()) character = &found->second;
    }
    if (character->empty()) {
      learn_first_of(text);
      continue;
    }
    converted += *character;
    text.remove_prefix(length);
  }
  return converted;
}

// The shortest start that the server takes for one whole character is the first.
void Charset::learn_first_of(std::string_view text) {
  for (size_t length = 1; length <= std::min(most_bytes_, text.size()); ++length) {
    const std::string start(text.substr(0, length));
    const auto row = session_.row(
        std::format("SELECT HEX(c) = UPPER('{0}') AND CHAR_LENGTH(c) = 1, CONVERT(c USING utf8mb4) "
                    "FROM (SELECT CAST(X'{0}' AS CHAR CHARACTER SET {1}) AS c) AS given",
                    to_hex(start), mysql_sql::identifier(name_)));
    if (row[1].empty() || (row[0] != "1" && most_bytes_ > 1)) continue;
    (length == 1 ? short_[static_cast<uint8_t>(start[0])] : long_[start]) = row[1];
    return;
  }
  if (most_bytes_ > 1) throw data_error("the log has text that is not valid " + name_);
  // A query gives the same for a byte that the character set lacks.
  short_[static_cast<uint8_t>(text[0])] = "?";
}

Charset* Charsets::of_collation(uint32_t id) {
  if (id == 0 || id == binary_collation) return nullptr;
  if (const auto known = by_collation_.find(id); known != by_collation_.end()) return known->second;
  mysql_sql::Rows found;
  // Only the second lists the ids of MariaDB's newer collations.
  for (const char* view : {"collations", "collation_character_set_applicability"}) {
    if (!found.empty()) break;
    found = session_.rows(
        std::format("SELECT character_set_name, maxlen FROM information_schema.{} "
                    "JOIN information_schema.character_sets USING (character_set_name) WHERE id = {}",
                    view, id));
  }
  if (found.empty())
    throw data_error(std::format("the log names the collation {}, which the server lacks", id));
  const std::string& name = found[0][0];
  if (name.starts_with("utf8")) return by_collation_[id] = nullptr;
  const size_t most_bytes = parse_number<size_t>(found[0][1]).value_or(4);
  return by_collation_[id] = &by_name_.try_emplace(name, session_, name, most_bytes).first->second;
}

}  // namespace weir::mysql
