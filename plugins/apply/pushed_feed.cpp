#include "plugins/apply/pushed_feed.hpp"

#include "plugins/lib/columns/operations.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {

void PushedFeed::set_schema(const Schema& feed, const Facts& facts) {
  feed_ = feed;
  has_sequences_ = facts.has_sequences;
  has_times_ = facts.has_times;
  conform_.emplace(dataset_.scratch, feed_, tables_.layout().columns());
  const Settings& settings = dataset_.settings;
  // The rest need the scratch database's functions, or its time zones.
  const auto is_ready = [&](const Column& column) {
    if (column.name == WEIR_COLUMN_SEQUENCE) return column.type == Kind::text;
    return column.name != WEIR_COLUMN_TIME || column.type == Kind::instant ||
           (column.type == Kind::timestamp && settings.timezone == "UTC");
  };
  can_push_ = std::ranges::all_of(feed_, is_ready) && !settings.history.by_day && !settings.keeps_on_null &&
              facts.feed_has_all_columns;
}

// No row changes its key or leaves out a value.
bool PushedFeed::is_plain(const Batch& batch) const {
  for (size_t i = 0; i < feed_.size(); ++i) {
    const bool is_old_key = feed_[i].name.starts_with(WEIR_COLUMN_OLD_PREFIX);
    for (size_t row = 0; row < batch.rows && (is_old_key || feed_[i].is_unchanged_mark()); ++row) {
      if (!batch[i].is_null(row) && (is_old_key || batch[i].boolean(row))) return false;
    }
  }
  return !Operations(feed_, batch).any('K');
}

bool PushedFeed::add(const Batch& batch) {
  if (!can_push_ || batch.byte_size() > batch.rows * most_pushed_row_bytes || !is_plain(batch)) return false;
  waiting_.push_back(batch);
  waiting_bytes_.add(batch.byte_size());
  // A stream's few rows wait for their commit, so that the target is left alone meanwhile.
  constexpr size_t most_waiting_bytes = size_t{4} << 20U;
  if (has_sent() || waiting_bytes_.own() >= most_waiting_bytes ||
      waiting_bytes_.of_all() >= 8 * most_waiting_bytes)
    flush();
  return true;
}

void PushedFeed::flush() {
  if (waiting_.empty()) return;
  if (!has_sent() && !tables_.can_be_worked_on()) return give_up();
  waiting_bytes_.reset();
  for (const Batch& batch : std::exchange(waiting_, {})) send(batch);
}

void PushedFeed::send(const Batch& batch) {
  if (!has_sent()) table_ = new_work_name("pushed");
  WorkStep step{.kind = WEIR_WORK_LOAD,
                .name = table_,
                .columns = numbered(tables_.layout().columns()),
                .batch = conform_.value()(batch)};
  const auto add = [&](const char* name, Array values) {
    step.columns.emplace_back(name, values.type());
    step.batch.columns.push_back(std::move(values));
  };
  const auto add_fed = [&](const char* name, const char* fed, Type type) {
    add(name,
        feed_.has(fed) ? batch[feed_.index_of(fed)].as(type) : repeated(type, std::nullopt, batch.rows));
  };
  const Operations operations(feed_, batch);
  ColumnBuilder deleted(Kind::boolean);
  for (size_t row = 0; row < batch.rows; ++row) deleted.append_boolean(operations[row] == 'D');
  add("id", counting_from(sent_, batch.rows));
  add("deleted", deleted.finish());
  if (has_sequences_) add_fed("seq", WEIR_COLUMN_SEQUENCE, Kind::text);
  if (has_times_) add_fed("time", WEIR_COLUMN_TIME, Kind::instant);
  dataset_.context.work_on(main_table, step);
  sent_ += static_cast<int64_t>(batch.rows);
}

std::string PushedFeed::sql(const char* section, const std::string& wanted) const {
  return render(sql_files().at("push_down"), section,
                {{"columns", tables_.layout().aliases()},
                 {"now", dataset_.settings.now_sql()},
                 {"has_sequences", has_sequences_},
                 {"has_times", has_times_},
                 {"pushed", table_},
                 {"wanted", wanted}})
      .at(0);
}

void PushedFeed::take_back(const std::string& wanted) {
  Schema columns = tables_.layout().columns();
  columns.insert(columns.end(), {{arrival_column, Kind::int64}, {WEIR_COLUMN_OPERATION, Kind::text}});
  if (has_sequences_) columns.emplace_back(WEIR_COLUMN_SEQUENCE, Kind::text);
  if (has_times_) columns.emplace_back(WEIR_COLUMN_TIME, Kind::instant);
  dataset_.context.work_on(main_table,
                           {.kind = WEIR_WORK_READ, .query = sql("returned", wanted), .columns = columns},
                           [&](const Batch& batch) { spool_.add_returned(columns, batch, sent_); });
}

void PushedFeed::give_up() {
  if (has_sent()) take_back("true");
  for (const Batch& batch : waiting_) spool_.add(batch);
  reset();
}

void PushedFeed::reset() {
  waiting_.clear();
  waiting_bytes_.reset();
  sent_ = 0;
}

}  // namespace weir::apply
