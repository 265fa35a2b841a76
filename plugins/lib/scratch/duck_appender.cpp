#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir::duck {

Appender::Appender(Connection& connection, TableName table, Schema columns, bool natively)
    : connection_(connection), table_(std::move(table)), columns_(std::move(columns)), natively_(natively) {}

void Appender::add(const Batch& batch) {
  constexpr size_t flush_bytes = size_t{8} << 20U;
  // DuckDB keeps room for thousands of rows behind each column that it hands out, however few are used.
  constexpr size_t least_column_bytes = 4096;
  if (batch.rows == 0) return;
  for (Array& column : held_.emplace_back(batch).columns) {
    if (column.type().is_extended() && !natively_) column = as_text(column);
  }
  held_bytes_.add(std::max(batch.byte_size(), batch.columns.size() * least_column_bytes));
  rows_ += static_cast<int64_t>(batch.rows);
  bytes_ += batch.byte_size();
  if (held_bytes_.own() >= flush_bytes || held_bytes_.of_all() >= flush_bytes * 8) flush();
}

void Appender::flush() {
  if (held_.empty()) return;
  int64_t expected = expected_count_ ? *expected_count_ : connection_.count(table_.sql());
  for (const Batch& batch : held_) expected += static_cast<int64_t>(batch.rows);
  expected_count_ = expected;
  held_bytes_.reset();
  connection_.make_room_for(columns_.size(), static_cast<size_t>(rows_), bytes_);
  connection_.ingest(table_, natively_ ? columns_ : with_text_forms(columns_), std::exchange(held_, {}));
}

void Appender::finish() {
  flush();
  // An ingest reports success even when its last rows could not be written.
  const auto expected = std::exchange(expected_count_, std::nullopt);
  if (expected && connection_.count(table_.sql()) != *expected) connection_.fail_ingest();
}

Appender fill(Connection& connection, const std::string& table, const Schema& columns) {
  connection.create(table, columns);
  return {connection, {.table = table}, columns, false};
}

Appender fill_natively(Connection& connection, const std::string& table, const Schema& columns) {
  connection.execute("CREATE OR REPLACE TEMP TABLE " + table + " (" +
                     column_definitions(columns, native_arrow_type) + ")");
  return {connection, {.table = table}, columns};
}

}  // namespace weir::duck
