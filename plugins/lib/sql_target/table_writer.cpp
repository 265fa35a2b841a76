#include "plugins/lib/sql_target/table_writer.hpp"

#include "plugins/lib/columns/fit.hpp"
#include "plugins/lib/sql_target/definition.hpp"

namespace weir::sql {

TableWriter::TableWriter(Session& session, Table table)
    : session_(session),
      table_(std::move(table)),
      stored_(stored_columns(session_, table_)),
      columns_(stored_) {}

void TableWriter::prepare(const Schema& columns, uint32_t flags) {
  if (session_.loads_in_place()) apply();
  // Rows that are staged already must follow a renamed column.
  for (StagedWrite& staged : staged_) {
    for (Column& column : staged.rows.columns()) {
      if (!staged.applied && !columns.has(column.name))
        column.name = columns.at(columns_.index_of(column.name)).name;
    }
  }
  // If the DDL of an earlier `prepare` has not run yet, it must still know that the table is cleared.
  table_.flags = flags | (needs_ddl_ ? table_.flags & WEIR_TABLE_CLEARED : 0U);
  columns_ = with_native_types(session_.dialect(), stored_, columns);
  needs_ddl_ = needs_index_ = true;
  if (session_.loads_in_place()) run_ddl();
}

void TableWriter::run_ddl() {
  if (!std::exchange(needs_ddl_, false)) return;
  // A commit that was cut short, or another run, may have got there first.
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
  require_fit(session_.dialect().with_limits(columns_), columns, batch);
  if (operation == WEIR_WRITE_APPEND && session_.loads_in_place() &&
      (in_place_ || takes_plain_rows(columns))) {
    apply(WEIR_WRITE_DELETE);
    if (!in_place_)
      in_place_ = session_.loader({session_.dialect().name_of(table_), columns, table_, columns});
    in_place_->add(batch);
    counts_.inserted += static_cast<int64_t>(batch.rows);
    return;
  }
  const auto same = std::ranges::find_if(staged_, [&](StagedWrite& staged) {
    return !staged.applied && staged.operation == operation && staged.rows.columns() == columns;
  });
  (same != staged_.end() ? *same : staged_.emplace_back(operation, StagingTable(session_, table_, columns)))
      .rows.add(batch);
}

void TableWriter::finish_loading() {
  if (in_place_) std::exchange(in_place_, nullptr)->finish();
  for (StagedWrite& staged : staged_) staged.rows.finish();
}

void TableWriter::apply(int32_t operation) {
  if (std::exchange(clears_, false)) session_.run("clear", session_.dialect().values_for(table_));
  for (StagedWrite& staged : staged_) {
    if (staged.operation != operation || std::exchange(staged.applied, true)) continue;
    staged.rows.finish();
    const Values values = staged.rows.values_for(columns_, "t");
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
  if (std::exchange(needs_index_, false)) ensure_index(session_, table_, columns_.key(), existed_);
}

void TableWriter::drop_staging_tables() {
  for (StagedWrite& staged : std::exchange(staged_, {})) staged.rows.drop();
}

}  // namespace weir::sql
