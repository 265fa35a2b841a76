#include "plugins/apply/spool.hpp"

#include <format>

#include "plugins/lib/columns/narrowing.hpp"
#include "plugins/lib/columns/operations.hpp"

namespace weir::apply {
namespace {

std::string cast_to(const std::string& value, Type type) {
  return std::format("CAST({} AS {})", value, duck::arrow_type(type));
}

}  // namespace

void Spool::set_schema(const Schema& feed, uint32_t flags) {
  if ((flags & WEIR_FEED_PRECEDES) != 0) had_.insert({WEIR_COLUMN_SEQUENCE, WEIR_COLUMN_TIME});
  for (auto* parts : {&parts_, &unchanged_}) {
    for (Part& part : *parts) respell(part);
  }
  feed_ = feed;
  feed_.emplace_back(arrival_column, Kind::int64);
  const Schema given = feed_;
  for (Column& column : feed_) column = as_spooled(role_of(column.name), column);
  conform_.emplace(dataset_.scratch, given, feed_);
  ++schema_number_;
  for (const Column& column : feed) {
    if (column.describes_change()) had_.insert(role_of(column.name));
  }
}

// The scratch database compares the text forms of extended types, which differ between a type and a wider one. So
// do those of a fitted decimal, once its column has turned into text.
Column Spool::as_spooled(const std::string& role, Column given) const {
  const std::string alias =
      role.starts_with(WEIR_COLUMN_OLD_PREFIX) ? role.substr(std::strlen(WEIR_COLUMN_OLD_PREFIX)) : role;
  const auto place = alias.starts_with('c') ? parse_number<size_t>(alias.substr(1)) : std::nullopt;
  if (!place) return given;
  const Column& stored = layout_.columns().at(*place);
  const bool is_fitted =
      stored.metadata.contains(WEIR_META_FITTED) || given.metadata.contains(WEIR_META_FITTED);
  if (stored.type.is_extended() || given.type.is_extended() || is_fitted) given.type = stored.type;
  given.metadata.erase(WEIR_META_FITTED);
  if (stored.metadata.contains(WEIR_META_FITTED)) given.metadata[WEIR_META_FITTED] = "true";
  return given;
}

void Spool::respell(Part& part) {
  const Schema before = part.rows->columns();
  Schema after = before;
  for (auto& [role, column] : part.columns) {
    column = as_spooled(role, column);
    after.named(column.name) = column;
  }
  if (after == before) return;
  part.rows->finish();
  const int64_t count = part.rows->rows();
  const std::string former = std::exchange(part.table, part.table + "_");
  part.rows = std::make_unique<duck::Appender>(duck::fill(*dataset_.scratch, part.table, after));
  Conformer conform(dataset_.scratch, before, after);
  // A connection cannot be written while it is read.
  for (int64_t first = 0; first < count; first += duck::vector_rows) {
    std::vector<Batch> rows;
    dataset_.query(std::format("FROM {} WHERE rowid >= {} AND rowid < {}", former, first,
                               first + int64_t{duck::vector_rows}),
                   before, [&](const Batch& batch) { rows.push_back(batch); });
    for (const Batch& batch : rows) part.rows->add(dataset_.for_scratch(after, conform(batch)));
  }
  dataset_.scratch->execute("DROP TABLE " + former);
}

std::string Spool::role_of(const std::string& name) const {
  for (const std::string prefix : {WEIR_COLUMN_OLD_PREFIX, WEIR_COLUMN_UNCHANGED_PREFIX}) {
    if (name.starts_with(prefix) && layout_.columns().has(name.substr(prefix.size())))
      return prefix + layout_.alias(name.substr(prefix.size()));
  }
  return layout_.columns().has(name) ? layout_.alias(name) : name;
}

bool Spool::had(std::string_view change_column) const {
  return std::ranges::any_of(had_, [&](const std::string& name) { return name.starts_with(change_column); });
}

bool Spool::inherits(const Column& column) const {
  if (dataset_.settings.write != Write::merge || column.key > 0) return false;
  return layout_.is_foreign(column) || (dataset_.settings.keeps_on_null && layout_.in_feed(column)) ||
         (had(WEIR_COLUMN_UNCHANGED_PREFIX) &&
          had_.contains(WEIR_COLUMN_UNCHANGED_PREFIX + layout_.alias(column.name)));
}

duck::Appender& Spool::rows_for(std::list<Part>& parts, const Schema& columns, int schema_number) {
  if (!parts.empty() && parts.back().schema_number == schema_number) return *parts.back().rows;
  const std::string table = std::format("feed_{}", parts_.size() + unchanged_.size() + rejected_.size());
  const Schema numbered = weir::numbered(columns);
  Part& part = parts.emplace_back(
      table, schema_number, std::make_unique<duck::Appender>(duck::fill(*dataset_.scratch, table, numbered)));
  for (size_t i = 0; i < columns.size(); ++i) part.columns[role_of(columns[i].name)] = numbered[i];
  return *part.rows;
}

void Spool::add(const Batch& batch) {
  Batch rows = batch;
  rows.columns.push_back(counting_from(arrivals_, batch.rows));
  rows = conform_.value()(rows);
  arrivals_ += static_cast<int64_t>(batch.rows);
  const Operations operations(feed_, batch);
  if (operations.any('K')) {
    Schema key = feed_.key();
    key.push_back(feed_.back());
    const Batch keys = filter(rows.select(feed_.indexes_of(key.names())),
                              [&](size_t row) { return operations[row] == 'K'; });
    rows_for(unchanged_, key, schema_number_)
        .add(keys.rows < rows.rows ? keys : cut_loose(keys, rows.byte_size()));
    rows = filter(rows, [&](size_t row) { return operations[row] != 'K'; });
  }
  if (rows.rows > 0) rows_for(parts_, feed_, schema_number_).add(dataset_.for_scratch(feed_, rows));
}

void Spool::add_returned(const Schema& columns, const Batch& batch, int64_t count) {
  arrivals_ = count;
  rows_for(parts_, columns, -1).add(dataset_.for_scratch(columns, batch));
}

void Spool::begin_snapshot(const Event& event) {
  snapshots_.push_back({.begin = arrivals_++,
                        .as_of = event.as_of,
                        .scope_column = event.scope_column,
                        .scope_value = event.scope_value,
                        .is_stored = (event.flags & WEIR_SNAPSHOT_STORED) != 0,
                        .lists_unseen = (event.flags & WEIR_SNAPSHOT_LISTS_UNSEEN) != 0});
}

void Spool::end_snapshot() {
  snapshots_.back().end = arrivals_++;
  if (snapshots_.back().lists_unseen) unseen_keys().finish();
  unseen_.reset();
}

duck::Appender& Spool::unseen_keys() {
  if (!unseen_)
    unseen_.emplace(duck::fill(*dataset_.scratch, "unseen_keys", numbered(layout_.columns()).key()));
  return *unseen_;
}

void Spool::add_unseen(const Schema& stored_key, const Batch& keys) {
  const Schema key = layout_.columns().key();
  unseen_keys().add(dataset_.for_scratch(key, Conformer(dataset_.scratch, stored_key, key)(keys)));
}

void Spool::note_rejected(const Rejection& rejection) {
  const bool in_snapshot = !snapshots_.empty() && snapshots_.back().end == 0;
  if (!in_snapshot && !dataset_.settings.reads_anew()) return;
  // What a rule sets aside without a key is a record from elsewhere, and none of the rows.
  if (rejection.by_rule && rejection.key.empty()) return;
  const Json key = Json::parse(rejection.key, nullptr, false);
  const Schema key_columns = feed_.key();
  const bool known = key.is_object() && std::ranges::all_of(key_columns, [&](const Column& column) {
                       return key.value(column.name, Json()).is_string();
                     });
  if (!known || key_columns.empty()) {
    has_unknown_reject_ = true;
    if (in_snapshot) snapshots_.back().has_unknown_reject = true;
    return;
  }
  // As text, which `seen` converts.
  Schema columns;
  std::vector<std::optional<std::string>> row;
  for (const Column& column : key_columns) {
    columns.emplace_back(column.name, column.type == Kind::binary ? Kind::binary : Kind::text);
    row.emplace_back(key.at(column.name));
  }
  columns.push_back(feed_.back());
  row.emplace_back(std::to_string(arrivals_++));
  BatchBuilder one(columns);
  one.append_row(row);
  rows_for(rejected_, columns, schema_number_).add(one.finish());
}

// A feed that has a snapshot for each file that it has loaded rejects nothing of the stored rows outside
// those.
bool Spool::has_unknown_reject() const {
  return std::ranges::count(snapshots_, WEIR_COLUMN_FILE, &Snapshot::scope_column) > 0
             ? std::ranges::any_of(snapshots_, &Snapshot::has_unknown_reject)
             : has_unknown_reject_;
}

void Spool::reset() {
  for (auto* parts : {&parts_, &unchanged_, &rejected_}) parts->clear();
  kept_.clear();
  left_out_.clear();
  snapshots_.clear();
  has_unknown_reject_ = false;
  arrivals_ = 0;
}

std::string Spool::feed_select(const Part* part) const {
  const auto find = [&](const std::string& role) -> const Column* {
    return part != nullptr && part->columns.contains(role) ? &part->columns.at(role) : nullptr;
  };
  const auto value = [&](const std::string& role) {
    return find(role) != nullptr ? "part." + find(role)->name : "NULL";
  };
  std::string values;
  for (const auto& [column, alias] : layout_.aliases()) {
    values += std::format("{} AS {}, ", cast_to(value(alias), column.type), alias);
    if (column.key > 0) {
      values += std::format("coalesce({}, {}) AS old_{}, ",
                            cast_to(value(WEIR_COLUMN_OLD_PREFIX + alias), column.type),
                            cast_to(value(alias), column.type), alias);
    }
    if (!inherits(column)) continue;
    const bool null_inherits =
        dataset_.settings.keeps_on_null || (dataset_.settings.shared && find(alias) == nullptr);
    values += std::format("{0} IS TRUE AS requires_{1}, requires_{1} OR {2} AS inherits_{1}, ",
                          cast_to(value(WEIR_COLUMN_UNCHANGED_PREFIX + alias), Kind::boolean), alias,
                          null_inherits ? value(alias) + " IS NULL" : "false");
  }
  const Column* sequence = find(WEIR_COLUMN_SEQUENCE);
  const Column* time = find(WEIR_COLUMN_TIME);
  // As text, which is what the tables keep; hex digits sort as their bytes do.
  const std::string sequence_text = sequence != nullptr && sequence->type == Kind::binary
                                        ? "hex(" + value(WEIR_COLUMN_SEQUENCE) + ")"
                                        : value(WEIR_COLUMN_SEQUENCE);
  return std::format("SELECT {}{} AS op, {} AS seq, {} AS time, {} AS number {}", values,
                     cast_to(value(WEIR_COLUMN_OPERATION), Kind::text), cast_to(sequence_text, Kind::text),
                     time != nullptr ? dataset_.settings.instant_sql(value(WEIR_COLUMN_TIME), time->type)
                                     : "NULL::TIMESTAMPTZ",
                     cast_to(value(arrival_column), Kind::int64),
                     part != nullptr ? "FROM " + part->table + " AS part" : "WHERE false");
}

std::string Spool::feed() {
  for (Part& part : parts_) part.rows->finish();
  const auto select = [&](const Part& part) { return feed_select(&part); };
  return "(" + (parts_.empty() ? feed_select(nullptr) : join(parts_, " UNION ALL ", select)) + ")";
}

void Spool::drop_feed() {
  if (dataset_.settings.keep_temporary) return;
  for (const Part& part : parts_) dataset_.scratch->execute("DROP TABLE " + part.table);
}

std::string Spool::seen() {
  const Aliases key_columns = layout_.key_aliases();
  std::string sql = std::format("SELECT {}, arrival, false AS unchanged FROM changes",
                                join(key_columns, ", ", &AliasedColumn::alias));
  for (auto* parts : {&unchanged_, &rejected_}) {
    for (Part& part : *parts) {
      part.rows->finish();
      const std::string key = join(key_columns, ", ", [&](const AliasedColumn& one) {
        return "TRY_" + cast_to(part.columns.at(one.alias).name, one.column.type);
      });
      sql += std::format(" UNION ALL SELECT {}, {} * 2 + 1, {} FROM {}", key,
                         part.columns.at(arrival_column).name, parts == &unchanged_, part.table);
    }
  }
  for (const std::string& table : kept_) sql += " UNION ALL SELECT *, 1, false FROM " + table;
  if (!left_out_.empty()) sql += " UNION ALL SELECT *, 1, true FROM " + left_out_;
  return "(" + sql + ")";
}

}  // namespace weir::apply
