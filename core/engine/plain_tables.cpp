#include "core/engine/plain_tables.hpp"

#include <weir/builder.hpp>

#include "core/loader/handle.hpp"

namespace weir::core {
namespace {

// By way of the text forms. Digits finer than a microsecond are cut, as they were for such a stage when it was built.
Batch as_types(Batch batch, const Schema& columns) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (batch[i].type() == columns[i].type) continue;
    ColumnBuilder values(columns[i].type);
    for (size_t row = 0; row < batch.rows; ++row)
      batch[i].is_null(row) ? values.append_null()
                            : static_cast<void>(values.append_parsed(batch[i].text(row)));
    batch.columns[i] = values.finish();
  }
  return batch;
}

}  // namespace

std::optional<Schema> PlainTables::describe(const std::string& role, const Schema& expected) {
  const auto columns = tables_.describe(role, expected);
  return columns ? std::optional(with_plain_types(*columns)) : std::nullopt;
}

void PlainTables::scan(const std::string& role, const Schema& columns, std::optional<Match> match,
                       const BatchVisitor& visit) {
  const Schema stored = tables_.describe(role, columns).value_or(Schema());
  const auto as_stored = [&](Schema wanted) {
    for (Column& column : wanted) {
      if (stored.has(column.name) && stored.named(column.name).type.is_extended())
        column.type = stored.named(column.name).type;
    }
    return wanted;
  };
  if (match) match = Match{as_stored(match->columns), as_types(match->rows, as_stored(match->columns))};
  tables_.scan(role, as_stored(columns), std::move(match),
               [&](const Batch& batch) { visit(as_types(batch, columns)); });
}

}  // namespace weir::core
