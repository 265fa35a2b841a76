// Where Stitch does not declare the keys of the tables that it loads, it lists them in _sdc_primary_keys.
#pragma once

#include <weir/dataset.hpp>

namespace weir {

// `rows_of` gives a dataset's rows as texts. That table has a table's name, a column's, and perhaps its
// place.
template <class RowsOf>
void take_stitch_key(Dataset& dataset, const std::map<std::string, Dataset>& listed, const RowsOf& rows_of) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find(dataset.columns, lower_case(name),
                             [](const Column& column) { return lower_case(column.name); });
  };
  if (!dataset.columns.key().empty() || find("_sdc_sequence") == dataset.columns.end()) return;
  for (const char* name : {"_sdc_primary_keys", "_SDC_PRIMARY_KEYS"}) {
    const auto keys = listed.find(Dataset(dataset.schema_name, name).full_name());
    if (keys == listed.end()) continue;
    std::set<std::pair<int, std::string>> parts;
    for (const auto& row : rows_of(keys->second)) {
      if (row.size() >= 2 && lower_case(row[0]) == lower_case(dataset.name) &&
          find(row[1]) != dataset.columns.end())
        parts.emplace(row.size() > 2 ? parse_number<int>(row[2]).value_or(0) : 0, find(row[1])->name);
    }
    int place = 0;
    for (const auto& part : parts) dataset.columns.named(part.second).key = ++place;
  }
}

}  // namespace weir
