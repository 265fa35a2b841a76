#pragma once

#include "plugins/lib/mysql_sql/session.hpp"

namespace weir::mysql {

using mysql_sql::identifier, mysql_sql::literal, mysql_sql::Rows;

struct TableName {
  std::string database;
  std::string table;

  auto operator<=>(const TableName&) const = default;
  std::string sql() const { return identifier(database) + "." + identifier(table); }
  std::string full_name() const { return database + "." + table; }
  TableName in_lower_case() const { return {lower_case(database), lower_case(table)}; }

  // Whether gh-ost or pt-online-schema-change would give this name to a table of its own while it migrates the other.
  bool is_shadow_of(const TableName& other) const {
    const size_t start = table.find(other.table, 1);
    if (database != other.database || start == std::string::npos || table.find_first_not_of('_') < start)
      return false;
    std::string ending = table.substr(start + other.table.size());
    // gh-ost can put the time into the old table's name.
    if (ending.size() == 19 && std::ranges::all_of(ending.substr(1, 14), is_digit)) ending.erase(0, 15);
    return ending == "_gho" || ending == "_ghc" || ending == "_del" || ending == "_new" || ending == "_old";
  }
};

}  // namespace weir::mysql
