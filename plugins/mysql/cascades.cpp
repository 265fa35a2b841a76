#include "plugins/mysql/cascades.hpp"

namespace weir::mysql {

bool CascadeCauses::are_among(const TableMap& table, const LogEvent& rows) const {
  const char operation = operation_of(rows.type);
  if (operation == 'I' || (operation == 'D' ? !deletes : updated_columns.empty())) return false;
  if (!table.flaw.empty()) return true;
  RowImages images(rows, table);
  if (images.skips_foreign_keys()) return false;
  if (operation == 'D') return true;
  std::vector<size_t> places;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (updated_columns.contains(lower_case(table.columns[i].name))) places.push_back(i);
  }
  while (images.next()) {
    for (const size_t i : places) {
      const Cell& before = images.before()[i];
      const Cell& after = images.after()[i];
      if (after.state != Cell::State::unchanged && (before.state != after.state || before.text != after.text))
        return true;
    }
  }
  return false;
}

Cascades::Found Cascades::into(const TableFacts& table) {
  CascadeCauses any_change{.deletes = true};
  for (const Attribute& one : table.attributes)
    any_change.updated_columns.insert(lower_case(one.column.name));
  Found found;
  climb(table.name, any_change, found);
  return found;
}

void Cascades::climb(const TableName& child, const CascadeCauses& of_child, Found& found) {
  using enum ForeignKey::Action;
  if (!keys_.contains(child)) keys_[child] = catalog_.foreign_keys(child);
  const auto& keys = keys_.at(child);
  if (!keys) {
    found.hidden = child;
    return;
  }
  for (const ForeignKey& key : *keys) {
    const bool values_count = std::ranges::any_of(
        key.columns, [&](const std::string& one) { return of_child.updated_columns.contains(one); });
    const bool by_delete =
        key.on_delete == cascade ? of_child.deletes : key.on_delete == set_value && values_count;
    const bool by_update = key.on_update != none && values_count;
    if (!by_delete && !by_update) continue;
    CascadeCauses& known = found.causes[key.parent];
    CascadeCauses more = known;
    more.deletes = more.deletes || by_delete;
    if (by_update) more.updated_columns.insert(key.parent_columns.begin(), key.parent_columns.end());
    if (std::exchange(known, more) != more) climb(key.parent, more, found);
  }
}

}  // namespace weir::mysql
