// Columns by their names.
#pragma once

#include <weir/schema.hpp>

namespace weir {

// The column of that name, or else the only one that differs from it just in letter case.
inline const Column* find_column(const Schema& schema, std::string_view name) {
  if (const auto exact = schema.find(name)) return &schema[*exact];
  const auto alike = [wanted = lower_case(name)](const Column& column) {
    return lower_case(column.name) == wanted;
  };
  return std::ranges::count_if(schema, alike) == 1 ? &*std::ranges::find_if(schema, alike) : nullptr;
}

// The same, but its absence is an error that starts with `option`.
inline Column column_for(const std::string& option, const Schema& schema, std::string_view name) {
  if (const Column* column = find_column(schema, name)) return *column;
  throw config_error((option.empty() ? "" : option + ": ") + "there is no column " + shown(name) +
                     "; the columns are " + join(schema.data().names()));
}

// Named c0, c1 and so on, since many databases take names that differ only in case as one.
inline Schema numbered(Schema columns) {
  for (size_t i = 0; i < columns.size(); ++i) columns[i].name = "c" + std::to_string(i);
  return columns;
}

}  // namespace weir
