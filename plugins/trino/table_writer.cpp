#include "plugins/trino/table_writer.hpp"

#include <format>

#include "plugins/lib/columns/column_changes.hpp"
#include "plugins/lib/columns/fit.hpp"
#include "plugins/lib/iceberg/types.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {
namespace {

Schema with_operation_column(Schema columns) {
  columns.emplace_back("", Kind::int32);
  return columns;
}

std::string differs(const std::string& stored, const std::string& fresh, Type type) {
  // As numbers, 0 and -0 would be equal.
  return type.is_float() ? differs(cast_to(stored, Kind::text), cast_to(fresh, Kind::text), Kind::text)
                         : stored + " IS DISTINCT FROM " + fresh;
}

std::string selection_as(const Schema& columns, const std::function<std::string(size_t)>& value) {
  std::vector<std::string> values;
  for (const Column& column : columns)
    values.push_back(value(values.size()) + " AS " + identifier(column.name));
  return join(values);
}

}  // namespace

TableWriter::Part::Part(StagingArea& staging, Schema of_table)
    : columns(std::move(of_table)), rows(staging, with_operation_column(columns)) {}

TableWriter::TableWriter(StagingArea& staging, Table table, Schema stored)
    : staging_(staging),
      table_(std::move(table)),
      name_(staging.cluster().name_of(table_.schema_name, table_.name)),
      exists_(!stored.empty()),
      columns_(std::move(stored)) {
  if (table_.name.find('$') != std::string::npos)
    throw config_error(
        "Trino takes a $ in a table's name for one of its own tables; choose another name with 'table'");
  for (const Column& column : columns_) {
    if (column.type == Kind::json)
      throw config_error("column " + shown(column.name) + " is " + column.meta(WEIR_META_NATIVE) +
                         ", which Weir cannot write");
  }
}

void TableWriter::prepare(const Schema& columns, uint32_t flags) {
  const Schema stored = std::exchange(columns_, columns);
  // A table that is made, or made anew, gets its columns then.
  if (!exists_ || (flags & WEIR_TABLE_CLEARED) != 0) {
    files::partitioning_of(table_, columns_);
    return;
  }
  Cluster& cluster = staging_.cluster();
  const auto alter = [&](const std::string& clause) { cluster.run("ALTER TABLE " + name_ + " " + clause); };
  bool needs_rewrite = false;
  for (const ColumnChange& change : compare_columns(stored, columns, MatchBy::place)) {
    const auto& [column, was] = change;
    const std::string name = identifier(column.name);
    if (change.is_added()) {
      alter("ADD COLUMN " + name + " " + native_type(column.type));
      continue;
    }
    if (change.is_renamed()) {
      if (!column.metadata.contains(WEIR_META_RENAMED_FROM))
        throw retry_error("the columns of " + name_ + " changed meanwhile");
      alter("RENAME COLUMN " + identifier(was->name) + " TO " + name);
    }
    if (!change.is_retyped()) continue;
    if (iceberg::promotes(was->type, column.type)) {
      alter("ALTER COLUMN " + name + " SET DATA TYPE " + native_type(column.type));
    } else if (column.type.is_text() && (was->type.is_float() || was->type.kind >= Kind::time)) {
      throw config_error("column " + shown(column.name) +
                         " has become text, and Trino would spell its stored values another way; drop the "
                         "table, and it is loaded anew");
    } else {
      needs_rewrite = true;
    }
  }
  if (!needs_rewrite) return;
  cluster.run(std::format("CREATE OR REPLACE TABLE {0} {1} AS SELECT {2} FROM {0}", name_, properties(),
                          selection_as(columns, [&](size_t i) {
                            return cast_to(identifier(columns[i].name), columns[i].type);
                          })));
}

TableWriter::Part& TableWriter::part_for(const std::vector<size_t>& matched) {
  const bool fits = !parts_.empty() &&
                    std::ranges::equal(parts_.back().columns, columns_, {}, &Column::type, &Column::type) &&
                    (matched.empty() || parts_.back().matched.empty() || parts_.back().matched == matched);
  Part& part = fits ? parts_.back() : parts_.emplace_back(staging_, columns_);
  if (!matched.empty()) part.matched = matched;
  return part;
}

void TableWriter::write(int32_t operation, const Schema& columns, const Batch& batch) {
  if (operation == WEIR_WRITE_CLEAR) {
    clears_ = true;
    part_for({});
    return;
  }
  // No write can find a row that the transaction wrote.
  const bool is_empty = clears_ || !exists_;
  if (batch.rows == 0 || (is_empty && operation == WEIR_WRITE_DELETE)) return;
  if (is_empty) operation = WEIR_WRITE_APPEND;

  Batch rows{batch.rows, {}};
  for (const Column& column : columns_) {
    const auto place = columns.find(column.name);
    rows.columns.push_back(place ? batch[*place] : repeated(column.type, std::nullopt, batch.rows));
  }
  require_fit(with_limits(columns_), columns_, rows);
  rows.columns.push_back(repeated(Kind::int32, std::to_string(operation), batch.rows));
  std::vector<size_t> matched;
  if (operation != WEIR_WRITE_APPEND)
    matched = columns_.indexes_of((operation == WEIR_WRITE_DELETE ? columns : columns.key()).names());
  std::ranges::sort(matched);
  Part& part = part_for(matched);
  part.rows.add(rows);
  part.counts[operation] += static_cast<int64_t>(batch.rows);
}

// A table that is made anew keeps the properties that it had.
std::string TableWriter::properties() {
  if (exists_) {
    const std::string definition = staging_.cluster().rows("SHOW CREATE TABLE " + name_).at(0).at(0);
    return definition.substr(std::min(definition.size(), definition.rfind("\nWITH (\n")));
  }
  const auto transform = [](const files::PartitionField& field) {
    const std::string column = identifier(field.column);
    if (field.transform == "identity") return literal(column);
    return literal(std::format("{}({}{})", field.transform, column,
                               field.width > 0 ? std::format(", {}", field.width) : ""));
  };
  return std::format(
      "WITH (format = 'PARQUET', format_version = 2, partitioning = ARRAY[{}])",
      join(files::partitioning_of(table_, columns_).value_or(files::Partitioning()), ", ", transform));
}

std::string TableWriter::value_of(const Part& part, size_t column) const {
  return cast_to(column < part.columns.size() ? std::format("s.c{}", column) : "NULL", columns_[column].type);
}

Statement TableWriter::merge_of(Part& part) const {
  const std::string operation = std::format("c{}", part.columns.size());
  const auto is = [&](int32_t kind) { return std::format("s.{} = {}", operation, kind); };
  std::vector<std::string> values;
  std::vector<std::string> assignments;
  std::string finds = part.matched.empty() ? "false" : "NOT " + is(WEIR_WRITE_APPEND);
  std::string changes = "false";
  for (size_t i = 0; i < columns_.size(); ++i) {
    const std::string name = identifier(columns_[i].name);
    values.push_back(value_of(part, i));
    if (std::ranges::count(part.matched, i) > 0) {
      finds += " AND t." + name + " = " + values.back();
    } else {
      assignments.push_back(name + " = " + values.back());
      changes += " OR " + differs("t." + name, values.back(), columns_[i].type);
    }
  }

  std::string rows = part.rows.sql();
  const bool deletes = part.counts.contains(WEIR_WRITE_DELETE);
  if (deletes) {
    // A merge takes one row for each stored one, so an upsert stands for the deletes before it.
    rows = std::format(
        "(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY {}, {} ORDER BY {}) AS place FROM {} AS "
        "s) AS s WHERE place = 1 OR {})",
        is(WEIR_WRITE_APPEND), join(part.matched, ", ", [](size_t i) { return std::format("c{}", i); }),
        operation, rows, is(WEIR_WRITE_APPEND));
  }
  const std::string updates = std::format("{} AND ({})", is(WEIR_WRITE_UPSERT), changes);
  std::string actions = deletes ? " WHEN MATCHED AND " + is(WEIR_WRITE_DELETE) + " THEN DELETE" : "";
  if (part.counts.contains(WEIR_WRITE_UPSERT) && !assignments.empty())
    actions += " WHEN MATCHED AND " + updates + " THEN UPDATE SET " + join(assignments);
  actions += std::format(" WHEN NOT MATCHED AND NOT {} THEN INSERT VALUES ({})", is(WEIR_WRITE_DELETE),
                         join(values));

  Statement merge{.pieces = {std::format("MERGE INTO {} AS t USING (SELECT * FROM {} WHERE ", name_, rows),
                             ") AS s ON " + finds + actions},
                  .rows = part.counts[WEIR_WRITE_APPEND]};
  if (part.matched.empty()) return merge;
  const std::string found = "t." + identifier(columns_[part.matched.front()].name) + " IS NOT NULL";
  merge.counting = std::format(
      "SELECT count_if(NOT {0} AND NOT {1}), count_if({0} AND {2}), count_if({0} AND {1}) FROM {3} AS s LEFT "
      "JOIN {4} AS t ON {5}",
      found, is(WEIR_WRITE_DELETE), updates, rows, name_, finds);
  return merge;
}

Statement TableWriter::statement_of(Part& part, bool is_recorded) {
  const bool makes = &part == &parts_.front() && (clears_ || !exists_);
  // Unlike an insert, a merge conflicts with another attempt at it.
  if (!makes && (is_recorded || !part.matched.empty())) return merge_of(part);
  const std::string head =
      makes ? std::format("CREATE {}TABLE {} {} AS", exists_ ? "OR REPLACE " : "", name_, properties())
            : "INSERT INTO " + name_;
  return {.pieces = {std::format("{} SELECT {} FROM {} AS s", head,
                                 selection_as(columns_, [&](size_t i) { return value_of(part, i); }),
                                 part.rows.sql())},
          .rows = part.counts[WEIR_WRITE_APPEND]};
}

Statement TableWriter::creation() {
  const std::string definitions = join(columns_, ", ", [](const Column& column) {
    return identifier(column.name) + " " + native_type(column.type);
  });
  return {.pieces = {std::format("CREATE TABLE IF NOT EXISTS {} ({}) {}", name_, definitions, properties())}};
}

std::vector<Json> TableWriter::changes() {
  std::vector<Json> all;
  if (!exists_ && !columns_.empty()) part_for({});
  for (Part& part : parts_) {
    const std::string stage = part.rows.stage();
    const Statement statement = statement_of(part, true);
    // A set that is stored and cannot be applied would hold up the whole pipeline.
    if (all.empty()) staging_.cluster().run("EXPLAIN (TYPE VALIDATE) " + statement.text());
    all.push_back(change_of(table_, statement, stage));
  }
  return all;
}

Counts TableWriter::run() {
  Counts counts;
  if (!exists_ && !columns_.empty()) run_unrecorded(staging_.cluster(), creation());
  exists_ = true;
  for (Part& part : parts_) counts += run_unrecorded(staging_.cluster(), statement_of(part, false));
  return counts;
}

bool TableWriter::is_intact() {
  return std::ranges::all_of(parts_, [](Part& part) { return part.rows.is_intact(); });
}

void TableWriter::keep_stages() {
  for (Part& part : parts_) part.rows.keep();
}

}  // namespace weir::trino
