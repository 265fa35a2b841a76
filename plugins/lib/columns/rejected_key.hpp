// The key of a rejected row, as a batch of one row.
#pragma once

#include <weir/builder.hpp>
#include <weir/json.hpp>

namespace weir {

// `key` is the rejection's JSON object. Nothing if a part of it is unknown, or no value of its column.
inline std::optional<Batch> rejected_key(const Schema& columns, const std::string& key) {
  const Json parts = parse_object(key);
  BatchBuilder row(columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    const Json part = parts.value(columns[i].name, Json());
    if (!part.is_string() || row[i].append_parsed(part.get<std::string>()) == Parsed::bad)
      return std::nullopt;
  }
  return row.finish();
}

}  // namespace weir
