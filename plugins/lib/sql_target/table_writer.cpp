#include "plugins/lib/sql_target/table_writer.hpp"

#include "plugins/lib/columns/fit.hpp"
#include "plugins/lib/sql_target/column_limits.hpp"
#include "plugins/lib/sql_target/definition.hpp"

namespace weir::sql {

TableWriter::TableWriter(Session& session, Table table)
    : session_(session),
      table_(std::move(table)),
      stored_(stored_columns(session_, table_)),
      columns_(stored_) {}

void TableWriter::prepare(const Schema& columns, uint32_t flags) {
  if (session_.loads_in_place()) apply();
  // Rows that wait go by the names that their columns will have.
  for (Pending& waiting : pending_) {
    for (Column& column : waiting.stage.columns()) {
      if (!waiting.applied && !columns.has(column.name))
        column.name = columns.at(columns_.index_of(column.name)).name;
    }
  }
  table_.flags = (table_.flags & WEIR_TABLE_CLEARED & (defined_ ? 0U : ~0U)) | flags;
  columns_ = with_native_types(session_.dialect(), stored_, columns);
  prepared_ = true;
  defined_ = false;
  if (session_.loads_in_place()) define();
}

void TableWriter::define() {
  if (std::exchange(defined_, true)) return;
  // A commit that was cut short, or a rival, may have got there first.
  stored_ = stored_columns(session_, table_);
  if (stored_.empty()) {
    create_table(session_, table_, columns_);
  } else {
    drop_stale_index(session_, table_, columns_.key());
    alter_table(session_, table_, stored_, with_native_types(session_.dialect(), stored_, columns_));
  }
  stored_ = columns_;
}

bool TableWriter::takes_plain_rows(const Schema& columns) const {
  return std::ranges::all_of(columns, [&](const Column& column) {
    return columns_.named(column.name).meta(WEIR_META_NATIVE) == session_.dialect().native_of(column);
  });
}

void TableWriter::write(int32_t operation, const Schema& columns, const Batch& batch) {
  if (columns_.empty()) throw config_error("there is no table " + table_.full_name());
  if (operation == WEIR_WRITE_CLEAR) {
    clears_ = true;
    return;
  }
  require_fit(with_limits(session_.dialect(), columns_), columns, batch);
  if (operation == WEIR_WRITE_APPEND && session_.loads_in_place() &&
      (in_place_ || takes_plain_rows(columns))) {
    apply(WEIR_WRITE_DELETE);
    if (!in_place_)
      in_place_ = session_.loader({session_.dialect().name_of(table_), columns, table_, columns});
    in_place_->add(batch);
    counts_.inserted += static_cast<int64_t>(batch.rows);
    return;
  }
  const auto same = std::ranges::find_if(pending_, [&](Pending& waiting) {
    return !waiting.applied && waiting.operation == operation && waiting.stage.columns() == columns;
  });
  (same != pending_.end() ? *same : pending_.emplace_back(operation, StagingTable(session_, table_, columns)))
      .stage.add(batch);
}

void TableWriter::finish_loading() {
  if (in_place_) std::exchange(in_place_, nullptr)->finish();
  for (Pending& waiting : pending_) waiting.stage.finish();
}

void TableWriter::apply(int32_t operation) {
  if (std::exchange(clears_, false)) session_.run("clear", session_.dialect().values_for(table_));
  for (Pending& waiting : pending_) {
    if (waiting.operation != operation || std::exchange(waiting.applied, true)) continue;
    waiting.stage.finish();
    const Values values = waiting.stage.values_for(columns_, "t");
    if (operation == WEIR_WRITE_DELETE) {
      counts_.deleted += session_.run("delete", values);
    } else if (operation == WEIR_WRITE_APPEND) {
      counts_.inserted += session_.run("append", values);
    } else {
      if (values.contains("assignments")) counts_.updated += session_.run("update", values);
      counts_.inserted += session_.run("insert_new", values);
    }
  }
}

Counts TableWriter::apply() {
  finish_loading();
  for (const int32_t operation : {WEIR_WRITE_DELETE, WEIR_WRITE_UPSERT, WEIR_WRITE_APPEND}) apply(operation);
  return counts_;
}

void TableWriter::build_index() {
  if (prepared_) ensure_index(session_, table_, columns_.key());
}

void TableWriter::drop_stages() {
  for (Pending& waiting : std::exchange(pending_, {})) waiting.stage.drop();
}

}  // namespace weir::sql
