// The rows of a dataset's table that are not marked as deleted.
#pragma once

#include "plugins/common/own_rows.hpp"

namespace weir::compare {

// `stored` has the table's columns, and `wanted` some of them.
inline void scan_live_rows(const Context& context, const std::string& source, const Schema& stored,
                           Schema wanted, const BatchVisitor& visit) {
  const bool marks_deletes = stored.has(deleted_at_column) && !wanted.has(deleted_at_column);
  if (marks_deletes) wanted.push_back(stored.named(deleted_at_column));
  context.scan_table(main_table, wanted, of_source(source), [&](Batch batch) {
    if (marks_deletes) {
      batch = filter(batch, [&](size_t row) { return batch.columns.back().is_null(row); });
      batch.columns.pop_back();
    }
    visit(batch);
  });
}

}  // namespace weir::compare
