#include "plugins/duckdb/table_writer.hpp"

#include <format>

namespace weir::duckdb {

using duck::name;

TableWriter::TableWriter(File& file, const Table& table, size_t number, size_t most_updated_bytes)
    : file_(file),
      table_(file.table(table.schema_name, table.name)),
      number_(number),
      most_updated_bytes_(most_updated_bytes) {}

void TableWriter::prepare(const Schema& columns, uint32_t flags) {
  finish();
  key_ = columns.key();
  if (const auto stored = file_.columns_of(table_)) {
    alter(*stored, columns, flags);
  } else {
    file_.execute(std::format("CREATE TABLE {} ({})", table_.sql(),
                              duck::column_definitions(columns, duck::stored_type)));
  }
  // Merges scan the key and need no index, and DuckDB holds a whole index in memory: so none unless asked.
  if ((flags & (WEIR_TABLE_INDEX | WEIR_TABLE_NO_INDEX)) != 0) indexed_ = (flags & WEIR_TABLE_INDEX) != 0;
}

void TableWriter::alter(const Schema& stored, const Schema& columns, uint32_t flags) {
  std::vector<std::string> changes;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    const std::string type = duck::stored_type(column.type);
    if (i >= stored.size()) {
      changes.push_back(std::format("ADD COLUMN {} {}", name(column.name), type));
      continue;
    }
    if (stored[i].name != column.name)
      changes.push_back(std::format("RENAME COLUMN {} TO {}", name(stored[i].name), name(column.name)));
    if (stored[i].type != column.type) {
      changes.push_back(std::format("ALTER COLUMN {} TYPE {}{}", name(column.name), type,
                                    (flags & WEIR_TABLE_CLEARED) != 0 ? " USING NULL" : ""));
    }
  }
  if (changes.empty()) return;
  // DuckDB alters no table that has an index.
  if (set_index(false)) indexed_ = true;
  for (const auto& change : changes) file_.execute(std::format("ALTER TABLE {} {}", table_.sql(), change));
}

bool TableWriter::set_index(bool wanted) {
  const duck::TableName index{table_.catalog, table_.schema, "_weir_key_" + table_.table};
  const bool present =
      file_.count(std::format(
          "duckdb_indexes() WHERE database_name = {} AND schema_name = {} AND index_name = {}",
          duck::literal(index.catalog), duck::literal(index.schema), duck::literal(index.table))) > 0;
  if (present && !wanted) file_.execute("DROP INDEX " + index.sql());
  if (wanted && !present && !key_.empty())
    file_.execute(
        std::format("CREATE INDEX {} ON {} ({})", name(index.table), table_.sql(), duck::name_list(key_)));
  return present;
}

bool TableWriter::takes_plain_appends(const Schema& columns) {
  return std::ranges::equal(
      file_.columns_of(table_).value_or(Schema()), columns, [](const Column& stored, const Column& given) {
        return stored.name == given.name && stored.meta(WEIR_META_NATIVE) == duck::stored_type(given.type) &&
               stored.meta(constrained_mark).empty();
      });
}

std::string TableWriter::staged(const char* purpose) const {
  return std::format("_weir_{}_{}", purpose, number_);
}

duck::Appender& TableWriter::staging(std::optional<duck::Appender>& appender, const char* purpose,
                                     const Schema& columns) {
  if (appender) return *appender;
  const duck::TableName table{.table = staged(purpose)};
  file_.execute(std::format("CREATE TEMP TABLE {} ({})", table.table,
                            duck::column_definitions(columns, duck::stored_type)));
  return appender.emplace(file_, table, columns);
}

void TableWriter::write(int32_t operation, const Schema& columns, const Batch& batch) {
  if (operation == WEIR_WRITE_CLEAR) {
    file_.execute("DELETE FROM " + table_.sql());
  } else if (operation == WEIR_WRITE_DELETE) {
    if (deletes_ && deletes_->columns() != columns) apply_deletes();
    staging(deletes_, "deletes", columns).add(batch);
  } else if (operation == WEIR_WRITE_UPSERT) {
    staging(upserts_, "upserts", columns).add(batch);
    upsert_bytes_ += batch.byte_size();
  } else {
    apply_deletes();
    if (!appends_) direct_ = takes_plain_appends(columns);
    if (!appends_ && direct_) appends_.emplace(file_, table_, columns);
    staging(appends_, "appends", columns).add(batch);
  }
}

void TableWriter::apply_deletes() {
  if (!deletes_) return;
  deletes_->finish();
  // The appender checks its work by the table's row count.
  if (appends_) appends_->finish();
  counts_.deleted +=
      file_.execute(std::format("DELETE FROM {} AS stored USING temp.{} AS gone WHERE {}", table_.sql(),
                                staged("deletes"), duck::all_equal(deletes_->columns(), "stored", "gone")));
  file_.execute("DROP TABLE temp." + staged("deletes"));
  deletes_.reset();
}

void TableWriter::apply_upserts() {
  if (!upserts_) return;
  upserts_->finish();
  const Schema values = upserts_->columns().where([](const Column& column) { return column.key == 0; });
  const std::string stored = table_.sql() + " AS stored";
  const std::string fresh = "temp." + staged("upserts") + " AS fresh";
  const std::string same_key = duck::all_equal(key_, "stored", "fresh");
  std::string differs = "false";
  for (const Column& column : values) {
    // JSON is compared as the text that it is.
    const std::string value = name(column.name) + (column.type == Kind::json ? "::VARCHAR" : "");
    differs += " OR " + duck::differs("stored." + value, "fresh." + value, column.type);
  }
  const int64_t before = file_.count(table_.sql());
  int64_t written = 0;
  // An update in place is quicker, but DuckDB holds it in memory until it checkpoints.
  if (!values.empty() && std::exchange(upsert_bytes_, 0) <= most_updated_bytes_) {
    const std::string assignments = join(
        values, ", ", [](const Column& column) { return std::format("{0} = fresh.{0}", name(column.name)); });
    written =
        file_.execute(std::format("MERGE INTO {} USING {} ON {} WHEN MATCHED AND ({}) THEN UPDATE SET {} "
                                  "WHEN NOT MATCHED THEN INSERT BY NAME",
                                  stored, fresh, same_key, differs, assignments));
  } else {
    file_.execute(std::format("DELETE FROM {} USING {} WHERE {} AND ({})", stored, fresh, same_key, differs));
    written = file_.execute(std::format("INSERT INTO {} BY NAME SELECT fresh.* FROM {} ANTI JOIN {} ON {}",
                                        table_.sql(), fresh, stored, same_key));
  }
  const int64_t inserted = std::max<int64_t>(0, file_.count(table_.sql()) - before);
  counts_ += {.inserted = inserted, .updated = written - inserted};
  file_.execute("DROP TABLE temp." + staged("upserts"));
  upserts_.reset();
}

void TableWriter::apply_appends() {
  if (!appends_) return;
  appends_->finish();
  counts_.inserted += appends_->rows();
  appends_.reset();
  if (direct_) return;
  file_.execute(std::format("INSERT INTO {} BY NAME SELECT * FROM temp.{}", table_.sql(), staged("appends")));
  file_.execute("DROP TABLE temp." + staged("appends"));
}

Counts TableWriter::finish() {
  apply_deletes();
  apply_appends();
  apply_upserts();
  return counts_;
}

void TableWriter::settle_index() {
  if (indexed_) set_index(*indexed_);
}

}  // namespace weir::duckdb
