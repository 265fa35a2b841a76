#include "plugins/apply/direct.hpp"

#include <format>

#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

Schema with_constants(Schema feed, const Schema& table, const std::map<std::string, std::string>& constants) {
  for (const auto& [name, value] : constants) feed.push_back(table.named(name));
  return feed;
}

// As write_log.sql numbers the changes that have no sequence.
Array next_sequences(State& state, size_t count) {
  ColumnBuilder sequences(Kind::text);
  std::string text = state.sequence + std::format("{:020}", state.numbered_changes);
  for (size_t row = 0; row < count; ++row) {
    auto digit = text.rbegin();
    while (*digit == '9') *digit++ = '0';
    ++*digit;
    sequences.append_bytes(text);
  }
  state.numbered_changes += static_cast<int64_t>(count);
  return sequences.finish();
}

}  // namespace

Direct::Writer::Writer(DatasetContext& dataset, TargetTable& table, const Schema& feed,
                       const std::map<std::string, std::string>& constants)
    : table_(table),
      constants_(constants),
      given_(with_constants(feed, table.columns(), constants)),
      conform_(dataset.scratch, given_, table.columns()) {}

void Direct::Writer::write(const Output& out, int32_t operation, Batch batch) {
  for (const auto& [name, value] : constants_)
    batch.columns.push_back(repeated(given_[batch.columns.size()].type, value, batch.rows));
  table_.write(out, operation, table_.columns(), conform_(batch));
}

void Direct::set_schema(const Schema& feed, uint32_t flags) {
  precedes_feed_ = (flags & WEIR_FEED_PRECEDES) != 0;
  feed_ = feed;
  writers_.clear();
  close_new_keys();
}

void Direct::start(const Output& out) {
  if (std::exchange(started_, true) || !tables_.replaces()) return;
  TargetTable& main = *tables_.main;
  const Layout& layout = tables_.layout();
  if (dataset_.settings.removals.applies() && main.exists()) {
    // Without a key, only the number of rows can be compared. Keys go as text, since their type may be
    // changing.
    compares_keys_ = !layout.columns().key().empty();
    Aliases key = compares_keys_ ? layout.key_aliases() : Aliases{layout.aliases().front()};
    for (AliasedColumn& one : key) one.column.type = Kind::text;
    main.load("stored_keys", key, std::nullopt);
    stored_rows_ = dataset_.scratch->count("stored_keys");
    if (compares_keys_) dataset_.scratch->create_as("shown_keys", "FROM stored_keys LIMIT 0");
  }
  main.clear(out);
}

void Direct::open_writers() {
  const Settings& settings = dataset_.settings;
  std::map<std::string, std::string> constants;
  if (!settings.source.empty()) constants[source_column] = settings.source;
  auto of_main = constants;
  if (!settings.loads.empty()) of_main[load_column] = std::to_string(dataset_.take_load_number());
  Schema given = feed_;
  if (tables_.logs_in_main()) {
    given.emplace_back(change_sequence_column, Kind::text);
    of_main[change_operation_column] = "I";
    of_main[change_time_column] = format_timestamp(settings.now, true);
  }
  writers_.emplace_back(dataset_, *tables_.main, given, of_main);
  if (!tables_.history) return;
  constants[from_column] =
      dataset_.scratch
          ->rows("SELECT " +
                 settings.version_start_sql(precedes_feed_ ? "to_timestamp(0)" : settings.now_sql()))
          .at(0)
          .at(0);
  writers_.emplace_back(dataset_, *tables_.history, feed_, constants);
}

void Direct::add(const Batch& batch, const Output& out) {
  start(out);
  remove_scopes(out);
  if (writers_.empty()) open_writers();
  const Operations operations(feed_, batch);
  if (operations.any('D')) remove(filter(batch, [&](size_t row) { return operations[row] == 'D'; }), out);
  Batch rows = feed_.has(WEIR_COLUMN_OPERATION)
                   ? filter(batch, [&](size_t row) { return operations.has_values(row); })
                   : batch;
  new_rows_ += static_cast<int64_t>(rows.rows);
  if (compares_keys_) add_new_keys(rows);
  if (tables_.logs_in_main()) rows.columns.push_back(next_sequences(dataset_.state, rows.rows));
  for (Writer& writer : writers_)
    writer.write(out, dataset_.settings.write == Write::merge ? WEIR_WRITE_UPSERT : WEIR_WRITE_APPEND, rows);
}

void Direct::remove(const Batch& rows, const Output& out) {
  if (tables_.main->is_fresh() || dataset_.settings.deletes == Deletes::ignore) return;
  const Schema key = tables_.main->columns().select(feed_.key().names());
  tables_.main->remove(out, {key, Conformer(dataset_.scratch, feed_, key)(rows)});
}

void Direct::begin_snapshot(const Event& event, const Output& out) {
  start(out);
  // In a table of appends, only a snapshot with a scope, such as a file that changed, stands for earlier
  // rows.
  if (event.scope_column.empty() || tables_.main->is_fresh() || dataset_.settings.deletes == Deletes::ignore)
    return;
  if (!feed_.has(event.scope_column)) {
    throw config_error(shown(event.scope_value) +
                       " has changed, and its old rows cannot be found without the column " +
                       event.scope_column + "; keep that column, or run with --reload" +
                       (dataset_.settings.reload ? " --force" : ""));
  }
  scopes_[event.scope_column].insert(event.scope_value);
}

void Direct::remove_scopes(const Output& out) {
  for (const auto& [column, values] : std::exchange(scopes_, {})) {
    const Schema columns{{column, Kind::text}};
    BatchBuilder rows(columns);
    for (const auto& value : values) rows.append_row({value});
    tables_.main->remove(out, {columns, rows.finish()});
  }
}

void Direct::add_new_keys(const Batch& rows) {
  Schema key = feed_.key();
  for (Column& column : key) {
    if (column.metadata.contains(WEIR_META_FITTED)) column.type = Kind::text;
  }
  if (!new_keys_) new_keys_.emplace(duck::fill(*dataset_.scratch, "new_keys", weir::numbered(key)));
  new_keys_->add(Conformer(dataset_.scratch, feed_, key)(rows));
}

void Direct::close_new_keys() {
  if (!new_keys_) return;
  new_keys_->finish();
  new_keys_.reset();
  dataset_.scratch->execute("INSERT INTO shown_keys FROM new_keys; DROP TABLE new_keys");
}

void Direct::finish(const Output& out) {
  start(out);
  remove_scopes(out);
  close_new_keys();
  if (stored_rows_ > 0) {
    dataset_.settings.removals.check(
        compares_keys_ ? dataset_.scratch->count("(FROM stored_keys EXCEPT FROM shown_keys)")
                       : stored_rows_ - new_rows_,
        stored_rows_);
  }
  stored_rows_ = 0;
  compares_keys_ = false;
}

}  // namespace weir::apply
