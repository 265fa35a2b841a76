#include "plugins/apply/bad_rows.hpp"

#include "plugins/lib/columns/fit.hpp"
#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/placed_rejection.hpp"

namespace weir::apply {

std::map<size_t, Rejection> find_bad_rows(const Settings& settings, const TargetTable& table,
                                          const Schema& feed, const Batch& batch) {
  std::map<size_t, Rejection> found;
  const auto note = [&](size_t row, const std::string& column, const std::string& reason) {
    if (!found.contains(row)) found[row] = placed_rejection(feed, batch, row, column, reason);
  };
  const Operations operations(feed, batch);
  for (size_t i = 0; i < feed.size(); ++i) {
    const Column& column = feed[i];
    if (const auto place = table.in_target().find(column.name)) {
      find_misfits(table.in_target()[*place], batch[i], [&](size_t row, const std::string& reason) {
        if (column.key > 0 || operations.has_values(row)) note(row, column.name, reason);
      });
    }
    const bool dates_history = column.name == settings.history.from;
    const bool lacks_base = column.is_unchanged_mark() && settings.write != Write::merge;
    if (!lacks_base && ((column.key == 0 && !dates_history) || batch[i].null_count() == 0)) continue;
    for (size_t row = 0; row < batch.rows; ++row) {
      const bool null = batch[i].is_null(row);
      if (column.key > 0 && null) note(row, column.name, "a key cannot be NULL");
      if (!operations.has_values(row)) continue;
      if (dates_history && null) note(row, column.name, "the column that dates history cannot be NULL");
      if (lacks_base && !null && batch[i].boolean(row)) {
        note(row, column.name.substr(std::strlen(WEIR_COLUMN_UNCHANGED_PREFIX)),
             "its value is marked unchanged, which only a merge can look up");
      }
    }
  }
  return found;
}

}  // namespace weir::apply
