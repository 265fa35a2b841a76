// How a table was defined, as far as that tells whether a migration has changed its rows. The log does not.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

class Definition {
 public:
  explicit Definition(const TableFacts& table);
  explicit Definition(const Json& stored);

  Json to_json() const;
  // What has changed old rows since, or "".
  std::string migration(const TableFacts& now) const;
  // By the column's number.
  std::optional<Type> type_of(int number) const;

 private:
  std::string change_to(const Attribute& attribute) const;

  uint32_t file_;
  int last_number_;
  std::string versions_;
  std::map<int, std::string> types_;
  std::map<int, std::pair<size_t, std::string>> spellings_;  // Their lengths and hashes.
};

}  // namespace weir::postgres
