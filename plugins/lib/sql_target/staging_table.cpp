#include "plugins/lib/sql_target/staging_table.hpp"

#include <format>
#include <random>

#include "plugins/lib/columns/names.hpp"
#include "plugins/lib/sql_target/work_tables.hpp"

namespace weir::sql {
namespace {

std::string new_name(const Dialect& dialect, const Table& destination) {
  std::random_device random;
  return dialect.statement("stage_name",
                           {{"schema", dialect.quoted(destination.schema_name)},
                            {"name", std::format("_weir_stage_{:08x}{:08x}", random(), random())}});
}

}  // namespace

StagingTable::StagingTable(Session& session, const Table& destination, Schema columns)
    : session_(session),
      destination_(destination),
      columns_(std::move(columns)),
      name_(new_name(session.dialect(), destination)) {
  const Dialect& dialect = session.dialect();
  const Schema numbered = weir::numbered(columns_);
  const std::string definitions = join(numbered, ", ", [&](const Column& column) {
    const bool hex = column.type == Kind::binary && session.loads_hex(destination);
    return dialect.quoted(column.name) + " " + dialect.native_of(hex ? Column("", Kind::text) : column);
  });
  session.run("create_stage", {{"stage", name_}, {"definitions", definitions}});
  loader_ = session.loader({name_, numbered, destination, columns_});
  const size_t first = columns_.key().empty() ? 0 : columns_.index_of(columns_.key().front().name);
  if (columns_.at(first).type.is_integer()) spanned_ = first;
}

StagingTable::StagingTable(Session& session, const Table& destination, Schema columns,
                           const std::string& query, int64_t rows)
    : session_(session),
      destination_(destination),
      columns_(std::move(columns)),
      name_("(" + typed_query(session.dialect(), query, columns_) + ")"),
      is_query_(true),
      rows_(rows) {}

void StagingTable::hold_rows() {
  const std::string query = std::exchange(name_, new_name(session_.dialect(), destination_));
  session_.plan_joins(Joins::by_hash);
  session_.run("define_work_table", {{"stage", name_}, {"query", query}});
}

std::string StagingTable::joined_columns() const {
  const Schema all = numbered(columns_);
  return session_.dialect().name_list(all.key().empty() ? all : all.key());
}

std::string StagingTable::in_order() const {
  return std::format("(SELECT * FROM {} AS s ORDER BY {})", name_, joined_columns());
}

void StagingTable::analyze() {
  session_.run("analyze_stage", {{"stage", name_}, {"stage_columns", joined_columns()}});
}

void StagingTable::note_span(const Batch& batch) {
  for (size_t row = 0; spanned_ && row < batch.rows; ++row) {
    if (batch[*spanned_].is_null(row)) continue;
    least_ = std::min(least_, batch[*spanned_].integer(row));
    greatest_ = std::max(greatest_, batch[*spanned_].integer(row));
  }
}

// Many keys that lie close together, as a backfill's do. Unless it is told, a database reads the whole table for them.
std::string StagingTable::span_condition(const Schema& stored, const std::string& alias) const {
  if (!spanned_ || rows_ < 1000 || least_ > greatest_ || greatest_ - least_ > Int128{rows_} * 4) return "";
  const Column& column = columns_[*spanned_];
  if (!stored.named(column.name).type.is_integer()) return "";
  return std::format("{}.{} BETWEEN {} AND {}", alias, session_.dialect().quoted(column.name),
                     static_cast<int64_t>(least_), static_cast<int64_t>(greatest_));
}

void StagingTable::add(const Batch& batch) {
  loader_->add(batch);
  note_span(batch);
  rows_ += static_cast<int64_t>(batch.rows);
}

void StagingTable::finish() {
  if (!loader_) return;
  std::exchange(loader_, nullptr)->finish();
  // Other loaders run statements that a dialect gives.
  const std::string arrived = session_.loads_in_place()
                                  ? std::to_string(rows_)
                                  : session_.rows("SELECT COUNT(*) FROM " + name_, {}).at(0).at(0);
  if (parse_number<int64_t>(arrived) != rows_) {
    throw config_error(
        std::format("{} rows were sent for {}, but the database took {}; check the statement that loads them",
                    rows_, destination_.full_name(), arrived));
  }
  session_.run("stage_loaded", {{"stage", name_}});
}

void StagingTable::drop() {
  loader_.reset();
  if (!is_query_) session_.run("drop_stage", {{"stage", name_}});
}

Values StagingTable::values_for(const Schema& stored, const std::string& alias,
                                const std::set<std::string>& generated) const {
  const Dialect& dialect = session_.dialect();
  std::map<std::string, std::vector<std::string>> lists;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const std::string name = dialect.quoted(column.name);
    const std::string native = stored.named(column.name).meta(WEIR_META_NATIVE);
    const std::string staged = "s." + dialect.quoted(std::format("c{}", i));
    std::string value = staged;
    if (column.type == Kind::binary && session_.loads_hex(destination_))
      value = dialect.statement("from_hex", {{"value", value}});
    const bool is_cast = lower_case(native) != lower_case(dialect.native_of(column));
    if (is_cast) value = dialect.statement("cast", {{"value", value}, {"type", native}});
    const Values both{{"stored", alias + "." + name}, {"value", value}, {"column", name}, {"text", staged}};
    const bool is_spelt = is_cast && column.type == Kind::text && column.metadata.contains(WEIR_META_SYSTEM);
    lists["same"].push_back(is_spelt ? dialect.statement("equals_as_spelt", both)
                                     : dialect.for_type("equals", column.type, both));
    if (column.key > 0) {
      lists["same_key"].push_back(lists["same"].back());
      lists["same_key_by_type"].push_back(dialect.for_type("equals", column.type, both));
    }
    lists["stored_values"].push_back(alias + "." + name);
    lists["all_values"].push_back(value);
    if (generated.contains(column.name)) {
      lists["misgenerated"].push_back(dialect.for_type("differs", column.type, both));
      continue;
    }
    lists["columns"].push_back(name);
    lists["values"].push_back(value);
    if (column.key > 0 && is_spelt && !native.starts_with("character"))
      lists["spellings"].push_back(dialect.statement("assignment", both));
    if (column.key > 0) continue;
    lists["assignments"].push_back(dialect.statement("assignment", both));
    lists["differs"].push_back(dialect.for_type("differs", column.type, both));
  }
  if (const std::string span = span_condition(stored, alias); !span.empty()) {
    lists["same"].push_back(span);
    if (lists.contains("same_key")) lists["same_key"].push_back(span);
  }
  Values values = dialect.values_for(destination_);
  values["stage"] = name_;
  for (const auto& [list, parts] : lists) {
    const char* separator = list.starts_with("same") ? " AND " : ", ";
    values[list] = join(parts, list == "differs" || list == "misgenerated" ? " OR " : separator);
  }
  return values;
}

}  // namespace weir::sql
