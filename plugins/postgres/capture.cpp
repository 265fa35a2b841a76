#include "plugins/postgres/capture.hpp"

namespace weir::postgres {

std::string obstacle_to_capture(const TableFacts& table, const std::vector<std::string>& key) {
  if (table.kind == 'f') return "it is a foreign table";
  if (table.kind != 'r' && table.kind != 'p') return "it is a view";
  if (!table.logged) return "it is unlogged";
  if (table.has_heirs) return "other tables inherit from it";
  if (table.hides_rows) return "row security hides rows that the log would show";
  if (table.key_is_deferrable) return "its primary key is deferrable, so two rows may share it for a while";
  if (table.has_odd_partition) return "a partition is foreign, unlogged, or has another replica identity";
  const Schema own = columns_of(table.fields()).key();
  if (own.empty() && (key.empty() || table.kind == 'p')) return "it has no primary key";
  if (std::ranges::none_of(table.attributes, &Attribute::identifies))
    return "it has no replica identity, so publishing it would make its updates fail";
  for (const Attribute& attribute : table.attributes) {
    const Column& column = attribute.field.column;
    if (key.empty() ? column.key == 0 : std::ranges::count(key, column.name) == 0) continue;
    if (attribute.generated) return "its key column " + shown(column.name) + " is generated";
    if (!attribute.identifies || (table.kind == 'p' && column.key == 0))
      return "its replica identity lacks the key column " + shown(column.name);
  }
  return "";
}

}  // namespace weir::postgres
