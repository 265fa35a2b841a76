// The rows of a dataset's table that are not marked as deleted.
#pragma once

#include <weir/context.hpp>
#include <weir/json.hpp>

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir {

// `stored` has the table's columns, and `wanted` some of them. See WEIR_COLUMN_KEY_RANGES for the last.
inline void scan_live_rows(const Context& context, const std::string& source, const Schema& stored,
                           Schema wanted, const BatchVisitor& visit, const std::string& key_ranges = "") {
  const bool marks_deletes = stored.has(deleted_at_column) && !wanted.has(deleted_at_column);
  if (marks_deletes) wanted.push_back(stored.named(deleted_at_column));
  const auto match =
      key_ranges.empty() ? std::nullopt : std::optional(match_text(WEIR_COLUMN_KEY_RANGES, key_ranges));
  context.scan_table(main_table, wanted, of_source(source, match), [&](Batch batch) {
    if (marks_deletes) {
      batch = filter(batch, [&](size_t row) { return batch.columns.back().is_null(row); });
      batch.columns.pop_back();
    }
    visit(batch);
  });
}

// It sums the column `summed` too, if the table holds that as whole numbers.
inline RowCount count_live_rows(const Context& context, const std::string& source, const Schema& stored,
                                const std::string& summed) {
  Json where = Json::object();
  if (!source.empty()) where[source_column] = source;
  if (stored.has(deleted_at_column)) where[deleted_at_column] = nullptr;
  const Type type = stored.has(summed) ? stored.named(summed).type : Kind::text;
  return context.count_table(main_table, where.dump(),
                             is_exact_number(type) && type.scale == 0 ? summed : "");
}

}  // namespace weir
