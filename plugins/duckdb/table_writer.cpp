#include "plugins/duckdb/table_writer.hpp"

#include <format>

#include "plugins/duckdb/details.hpp"
#include "plugins/lib/columns/held_types.hpp"

namespace weir::duckdb {

using duck::name;

namespace {

std::string new_type(const Column& column) {
  return own_type(column).value_or(duck::stored_type(column.type));
}

// JSON is compared as the text that it is, and so is a type of DuckDB's that Weir has as text.
std::string differs(const Column& column) {
  const std::string value =
      name(column.name) +
      (column.type == Kind::json || own_type(column) ? "::" + duck::native_arrow_type(column.type) : "");
  return duck::differs("stored." + value, "fresh." + value, column.type);
}

// For a join that holds the fresh rows' values. With a single condition on whole numbers, DuckDB would give each
// column an array for up to a million keys, which no memory limit covers.
std::string same_key_of_wide_join(const Schema& key) {
  return duck::all_equal(key, "stored", "fresh") +
         std::format(" AND stored.{0} IS NOT DISTINCT FROM fresh.{0}", name(key.front().name));
}

std::string assignments(const Schema& columns) {
  return join(columns, ", ",
              [](const Column& column) { return std::format("{0} = fresh.{0}", name(column.name)); });
}

// Equal for equal values, whatever type an adopted table holds them in, and not for 0 and -0.
std::string hashed_form(const Column& column) {
  const std::string value = std::format("CAST({} AS {})", name(column.name), duck::arrow_type(column.type));
  if (column.type.is_extended()) return value + "::VARCHAR";
  return column.type.is_float() ? std::format("{0}, {0} = 0 AND signbit({0})", value) : value;
}

}  // namespace

std::optional<std::string> own_type(const Column& column) {
  const std::string native = column.meta(WEIR_META_DEFINITION);
  const bool is_usable = column.meta(WEIR_META_SYSTEM) == duckdb_system && !native.empty() &&
                         duck::type_of_native(native) == column.type;
  return is_usable ? std::optional(native) : std::nullopt;
}

TableWriter::TableWriter(File& file, const Table& table, size_t number, size_t memory_bytes)
    : file_(file), table_(file.table(table)), number_(number), memory_bytes_(memory_bytes) {}

void TableWriter::prepare(const Schema& columns, uint32_t flags) {
  finish(removing_tables_);
  key_ = columns.key();
  made_.clear();
  if (const auto stored = file_.columns_of(table_)) {
    alter(*stored, columns, flags);
  } else {
    file_.execute(
        std::format("CREATE TABLE {} ({})", table_.sql(), join(columns, ", ", [](const Column& column) {
                      return name(column.name) + " " + new_type(column);
                    })));
    if (std::ranges::none_of(
            columns, [](const Column& column) { return own_type(column) || column.type.is_extended(); }))
      made_ = columns;
  }
  // Merges scan the key and need no index, and DuckDB holds a whole index in memory: so none unless asked.
  if ((flags & (WEIR_TABLE_INDEX | WEIR_TABLE_NO_INDEX)) != 0) indexed_ = (flags & WEIR_TABLE_INDEX) != 0;
}

std::string TableWriter::type_for(const ColumnChange& change, bool is_cleared) {
  const Column& stored = *change.stored;
  std::string native = stored.meta(WEIR_META_NATIVE);
  std::string plain = duck::stored_type(change.wanted.type);
  if (change.wanted.meta(WEIR_META_SYSTEM) != duckdb_system) {
    // These two are described as timestamps, but would round one.
    return change.is_retyped() || native == "TIMESTAMP_S" || native == "TIMESTAMP_MS" ? plain : native;
  }
  std::string wanted = new_type(change.wanted);
  if (wanted == native || is_cleared) return wanted;
  const std::string changes =
      std::format("TRY_CAST({0} AS {1})::{2} IS DISTINCT FROM {0}::{2}", name(stored.name), wanted, plain);
  return file_.count(table_.sql() + " WHERE " + changes) == 0 ? wanted : plain;
}

void TableWriter::alter(const Schema& stored, const Schema& columns, uint32_t flags) {
  std::vector<std::string> changes;
  bool retypes = false;
  for (const ColumnChange& change : compare_columns(stored, columns, MatchBy::place)) {
    const std::string column = name(change.wanted.name);
    if (change.is_added()) {
      changes.push_back(std::format("ADD COLUMN {} {}", column, new_type(change.wanted)));
      continue;
    }
    if (change.is_renamed())
      changes.push_back(std::format("RENAME COLUMN {} TO {}", name(change.stored->name), column));
    const std::string type = type_for(change, (flags & WEIR_TABLE_CLEARED) != 0);
    if (type != change.stored->meta(WEIR_META_NATIVE) &&
        (change.is_retyped() || change.stored->metadata.contains(WEIR_META_SYSTEM) ||
         own_type(change.wanted) == type)) {
      retypes = true;
      changes.push_back(std::format("ALTER COLUMN {} TYPE {}{}", column, type,
                                    (flags & WEIR_TABLE_CLEARED) != 0 ? " USING NULL" : ""));
    }
  }
  if (changes.empty()) return;
  // DuckDB alters no table that has an index.
  const bool had_key_index = set_index(false);
  if (had_key_index) indexed_ = true;
  const bool had_index = drop_other_indexes(file_, table_) || had_key_index;
  // Nor one whose rows this transaction has deleted or updated, and a dropped index keeps its columns' types
  // until the commit. A copy of the table has neither trouble.
  if ((std::exchange(has_changed_rows_, false) || (had_index && retypes)) && remover().can_remake())
    remover().remake("");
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
  return columns == made_ ||
         std::ranges::equal(file_.columns_of(table_).value_or(Schema()), columns,
                            [](const Column& stored, const Column& given) {
                              return stored.name == given.name && stored.type == given.type &&
                                     !stored.metadata.contains(WEIR_META_SYSTEM) &&
                                     (given.type.is_nested() ||
                                      stored.meta(WEIR_META_NATIVE) == duck::stored_type(given.type)) &&
                                     stored.meta(constrained_mark).empty();
                            });
}

std::string TableWriter::staging_name(const char* purpose) const {
  return std::format("_weir_{}_{}", purpose, number_);
}

duck::Appender& TableWriter::staging_table(std::optional<duck::Appender>& appender, const char* purpose,
                                           const Schema& columns) {
  if (appender) return *appender;
  const duck::TableName table{.table = staging_name(purpose)};
  file_.execute(std::format("CREATE TEMP TABLE {} ({})", table.table,
                            duck::column_definitions(columns, duck::stored_type)));
  return appender.emplace(file_, table, columns);
}

void TableWriter::note(int32_t operation) {
  if (operation == WEIR_WRITE_APPEND) return;
  has_changed_rows_ = true;
  if (operation != WEIR_WRITE_UPDATE) may_remove_rows_ = true;
}

void TableWriter::write(int32_t operation, const Schema& columns, const Batch& batch) {
  note(operation);
  if (operation == WEIR_WRITE_CLEAR) {
    remover().remove_all();
  } else if (operation == WEIR_WRITE_DELETE) {
    if (deletes_ && deletes_->columns() != columns) apply_deletes();
    staging_table(deletes_, "deletes", columns).add(batch);
  } else if (operation == WEIR_WRITE_UPSERT) {
    staging_table(upserts_, "upserts", columns).add(batch);
    for (size_t i = 0; i < columns.size(); ++i) upserted_bytes_[columns[i].name] += batch[i].byte_size();
  } else {
    apply_deletes();
    if (!appends_) direct_ = takes_plain_appends(columns);
    if (!appends_ && direct_) appends_.emplace(file_, table_, columns);
    staging_table(appends_, "appends", columns).add(batch);
  }
}

void TableWriter::write_query(int32_t operation, Relation rows, size_t most_bytes) {
  note(operation);
  if (operation == WEIR_WRITE_UPSERT) measure(rows, most_bytes);
  queries_[operation].push_back(std::move(rows));
}

void TableWriter::measure(const Relation& rows, size_t most_bytes) {
  for (const Column& column : rows.columns)
    upserted_bytes_[column.name] += static_cast<size_t>(rows.rows) * byte_width(column.type);
  const Schema texts = rows.columns.where([](const Column& column) { return column.type.is_bytes(); });
  // The texts of a small write make no difference to how it is applied.
  if (texts.empty() || most_bytes <= memory_bytes_ / 8) return;
  const std::string sizes = join(texts, ", ", [](const Column& column) {
    return std::format("sum(4 + strlen({}::VARCHAR))::BIGINT", name(column.name));
  });
  const auto found = file_.rows(std::format("SELECT {} FROM {}", sizes, rows.sql)).at(0);
  for (size_t i = 0; i < texts.size(); ++i)
    upserted_bytes_[texts[i].name] += parse_number<size_t>(found[i]).value_or(0);
}

void TableWriter::apply_deletes() {
  std::vector<Relation> all = std::exchange(queries_[WEIR_WRITE_DELETE], {});
  if (deletes_) {
    deletes_->finish();
    all.push_back({"temp." + staging_name("deletes"), deletes_->columns(), deletes_->rows()});
  }
  if (all.empty()) return;
  // The appender checks its work by the table's row count.
  if (appends_) appends_->finish();
  int64_t upserted = upserts_ ? upserts_->rows() : 0;
  for (const Relation& rows : queries_[WEIR_WRITE_UPSERT]) upserted += rows.rows;
  for (const auto& [sql, columns, rows] : all)
    counts_.deleted += remover().remove(sql, rows + upserted, columns);
  if (upserted > 0) mark_bytes_ = remover().most_mark_bytes();
  if (deletes_) file_.execute("DROP TABLE temp." + staging_name("deletes"));
  deletes_.reset();
}

void TableWriter::apply_updates() {
  for (const auto& [sql, columns, rows] : std::exchange(queries_[WEIR_WRITE_UPDATE], {})) {
    counts_.updated += file_.execute(
        std::format("UPDATE {} AS stored SET {} FROM {} AS fresh WHERE {}", table_.sql(),
                    assignments(columns.where([](const Column& column) { return column.key == 0; })), sql,
                    duck::all_equal(key_, "stored", "fresh")));
  }
}

size_t TableWriter::upserted_bytes(const Schema& columns) const {
  size_t bytes = 0;
  for (const Column& column : columns) bytes += upserted_bytes_.at(column.name);
  return bytes;
}

void TableWriter::apply_upserts() {
  std::vector<Relation> all = std::exchange(queries_[WEIR_WRITE_UPSERT], {});
  if (upserts_) {
    upserts_->finish();
    all.push_back({"temp." + staging_name("upserts"), upserts_->columns(), upserts_->rows()});
  }
  if (all.empty()) return;
  fresh_ = {"(FROM " + join(all, " UNION ALL FROM ", &Relation::sql) + ")", all.front().columns};
  for (const Relation& one : all) fresh_.rows += one.rows;
  const Schema values = fresh_.columns.where([](const Column& column) { return column.key == 0; });
  counts_ += is_worth_comparing(values) ? update_what_changed(values) : rewrite_rows(values);
  if (upserts_) file_.execute("DROP TABLE temp." + staging_name("upserts"));
  upserts_.reset();
  upserted_bytes_.clear();
}

// A comparison takes a join that holds the fresh values, while DuckDB still holds its marks of deleted rows.
size_t TableWriter::most_compared_bytes() const {
  const size_t marks = std::min(mark_bytes_ * removing_tables_ * 4 / 3, memory_bytes_ / 8 * 7);
  return (memory_bytes_ - marks) / 3;
}

bool TableWriter::can_compare(const Schema& values) const {
  return upserted_bytes(values) <= most_compared_bytes();
}

Remover TableWriter::remover() { return {file_, table_, memory_bytes_ / removing_tables_}; }

bool TableWriter::has_room_to_delete() { return remover().has_room_for(fresh_.rows); }

// Comparing in many steps takes longer than making the table anew.
bool TableWriter::is_worth_comparing(const Schema& values) {
  if (can_compare(values)) return true;
  const bool takes_many_steps = upserted_bytes(values) > 6 * most_compared_bytes();
  return !has_room_to_delete() && !(takes_many_steps && remover().can_remake());
}

// Large updates are slow, and DuckDB holds their text in memory until it checkpoints. Making the table anew
// is slower yet, and so is kept for those that would not fit.
bool TableWriter::is_better_rewritten(const Schema& changed) {
  // An update skips a value that it takes for equal, as it does 1 month and 30 days.
  if (std::ranges::any_of(changed, [](const Column& column) { return column.type == Kind::interval; }))
    return true;
  const size_t bytes = upserted_bytes(changed);
  const size_t text_bytes = upserted_bytes(
      changed.where([](const Column& column) { return column.type.is_bytes() || column.type.is_nested(); }));
  const bool is_large = bytes > memory_bytes_ / 8 || scattered_update_bytes(changed) > memory_bytes_ / 2;
  return text_bytes > memory_bytes_ / 8 || (is_large && has_room_to_delete()) ||
         (bytes > memory_bytes_ / 4 && remover().can_remake());
}

// For each column, DuckDB sets aside room for a whole vector once one of its rows is updated.
size_t TableWriter::scattered_update_bytes(const Schema& changed) {
  constexpr size_t bytes_per_value = 12;
  const auto rows = std::min(fresh_.rows * int64_t{duck::vector_rows}, file_.count(table_.sql()));
  return static_cast<size_t>(rows) * changed.size() * bytes_per_value;
}

TableWriter::Difference TableWriter::compare(const Schema& values) {
  std::vector<Schema> groups(1);
  for (const Column& column : values) {
    groups.back().push_back(column);
    if (groups.back().size() == 1 || can_compare(groups.back())) continue;
    groups.back().pop_back();
    groups.push_back({column});
  }
  Difference difference;
  const std::string matched = staging_name("matched");
  for (const Schema& group : groups) {
    std::string marks;
    std::string any_differs;
    for (size_t i = 0; i < group.size(); ++i) {
      marks += std::format(", {} AS _weir_{}", differs(group[i]), i);
      any_differs += std::format("bool_or(_weir_{}), ", i);
    }
    std::string pairs =
        std::format("(SELECT {}{} FROM {} AS stored JOIN {} AS fresh ON {})", duck::name_list(key_, "fresh."),
                    marks, table_.sql(), fresh_.sql, same_key_of_wide_join(key_));
    const bool is_last = &group == &groups.back();
    if (is_last) file_.create_as(matched, "FROM " + std::exchange(pairs, "temp." + matched));
    // An adopted table may hold a key twice, so it is the fresh rows that are counted.
    const std::string lacks_some =
        is_last ? std::format("count(DISTINCT ({})) < {}", duck::name_list(key_), fresh_.rows) : "false";
    const auto found = file_.rows(std::format("SELECT {}{} FROM {}", any_differs, lacks_some, pairs)).at(0);
    for (size_t i = 0; i < group.size(); ++i) {
      if (found[i] == "true") difference.changed.push_back(group[i]);
    }
    difference.has_new_keys = found.back() == "true";
  }
  return difference;
}

// Each column that an update names is logged and written anew, so it names only those that changed somewhere.
Counts TableWriter::update_what_changed(const Schema& values) {
  const std::string stored = table_.sql() + " AS stored";
  const std::string fresh = fresh_.sql + " AS fresh";
  const std::string same_key = duck::all_equal(key_, "stored", "fresh");
  const auto [changed, has_new_keys] = compare(values);
  const std::string matched = "temp." + staging_name("matched");
  if (is_better_rewritten(changed)) {
    file_.execute("DROP TABLE " + matched);
    return rewrite_rows(changed);
  }

  Counts counts;
  if (!changed.empty()) {
    counts.updated =
        file_.execute(std::format("UPDATE {} SET {} FROM {} WHERE {} AND ({})", stored, assignments(changed),
                                  fresh, same_key_of_wide_join(key_), join(changed, " OR ", differs)));
  }
  if (has_new_keys) {
    counts.inserted =
        file_.execute(std::format("INSERT INTO {} BY NAME SELECT fresh.* FROM {} ANTI JOIN {} ON {}",
                                  table_.sql(), fresh, matched + " AS stored", same_key));
  }
  file_.execute("DROP TABLE " + matched);
  return counts;
}

// Its joins hold only keys and hashes. Every row is written, so no value depends on a hash, only the count.
Counts TableWriter::rewrite_rows(const Schema& values) {
  const std::string& fresh = fresh_.sql;
  const std::string same_key = duck::all_equal(key_, "stored", "fresh");
  const auto hashed = [&](const std::string& table) {
    return std::format("(SELECT {}, hash({}) AS _weir_hash FROM {})", duck::name_list(key_),
                       join(values, ", ", hashed_form), table);
  };
  Counts counts;
  counts.updated = file_.count(
      std::format("{} AS stored JOIN {} AS fresh ON {} WHERE stored._weir_hash <> fresh._weir_hash",
                  hashed(table_.sql()), hashed(fresh), same_key));
  const int64_t replaced = remover().remove(fresh, fresh_.rows, key_);
  const int64_t written = file_.execute(std::format("INSERT INTO {} BY NAME FROM {}", table_.sql(), fresh));
  counts.inserted = std::max<int64_t>(0, written - replaced);
  return counts;
}

void TableWriter::apply_appends() {
  if (!appends_) return;
  appends_->finish();
  counts_.inserted += appends_->rows();
  appends_.reset();
  if (direct_) return;
  file_.execute(
      std::format("INSERT INTO {} BY NAME SELECT * FROM temp.{}", table_.sql(), staging_name("appends")));
  file_.execute("DROP TABLE temp." + staging_name("appends"));
}

Counts TableWriter::finish(size_t removing_tables) {
  removing_tables_ = removing_tables;
  apply_deletes();
  apply_appends();
  apply_updates();
  apply_upserts();
  for (const Relation& rows : std::exchange(queries_[WEIR_WRITE_APPEND], {}))
    counts_.inserted += file_.execute(std::format("INSERT INTO {} BY NAME FROM {}", table_.sql(), rows.sql));
  return counts_;
}

void TableWriter::update_index() {
  if (indexed_) set_index(*indexed_);
}

}  // namespace weir::duckdb
