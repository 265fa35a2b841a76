// What targets share in giving a table its details. See WeirDetails.
#pragma once

#include <weir/table.hpp>

#include <format>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir {

inline constexpr std::string_view other_index_prefix = "_weir_index_";

// The indexes that a target of that system can make, by names that change with what they are.
inline std::map<std::string, Json> named_indexes(const Table& table, const Json& details,
                                                 std::string_view system) {
  std::map<std::string, Json> indexes;
  for (Json index : details.value("indexes", Json::array())) {
    if (index.value("system", std::string(system)) != system) continue;
    const std::string text =
        Json::array({table.schema_name, table.name, index.at("columns"), index.value("definition", "")})
            .dump();
    indexes.emplace(std::format("{}{:016x}", other_index_prefix, hash_text(text)[0]), std::move(index));
  }
  return indexes;
}

// The comments that differ from the `present` ones, by column; "" is the table's name here, and no comment. One that
// somebody else wrote stays, unless the source has one.
inline std::map<std::string, std::string> changed_comments(const std::map<std::string, std::string>& present,
                                                           const Json& details, const Json& former) {
  const auto comment_in = [](const Json& from, const std::string& column) -> std::string {
    return column.empty() ? from.value("comment", "")
                          : from.value("columns", Json::object()).value(column, "");
  };
  std::map<std::string, std::string> changed;
  for (const auto& [column, comment] : present) {
    const std::string wanted = comment_in(details, column);
    if (wanted != comment && (!wanted.empty() || comment == comment_in(former, column)))
      changed[column] = wanted;
  }
  return changed;
}

}  // namespace weir
