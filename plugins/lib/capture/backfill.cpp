#include "plugins/lib/capture/backfill.hpp"

#include <weir/builder.hpp>

#include <deque>

#include "plugins/lib/sql_client/load_ranges.hpp"

namespace weir::capture {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* snapshot_name = "backfill";
// The target looks up each key of a range, so ranges stop growing.
constexpr int64_t large_range = 1'000'000;

void begin_snapshot(const BackfilledTable& table, int64_t time) {
  Event event(WEIR_EVENT_SNAPSHOT_BEGIN);
  event.snapshot = snapshot_name;
  event.as_of = time;
  event.flags = (table.wanted().is(WEIR_SELECTION_AT_ONCE) ? WEIR_SNAPSHOT_RELOAD : 0U) |
                (table.may_have_missed_deletes() ? 0U : WEIR_SNAPSHOT_NO_MISSED_DELETES);
  table.out().emit(std::move(event));
}

void announce_rows(const BackfilledTable& table) {
  Schema schema = table.columns();
  schema.insert(schema.end(), {{WEIR_COLUMN_OPERATION, Kind::text}, {WEIR_COLUMN_TIME, Kind::instant}});
  table.out().schema(std::move(schema), WEIR_FEED_ORDERED);
}

// The columns that are not `given` are NULL.
void emit_rows(BackfilledTable& table, const Schema& given, const KeyRange& range,
               std::optional<std::string_view> operation, int64_t time) {
  const Schema all = table.columns();
  const std::string when = format_timestamp(time, true);
  table.read(
      given, range, Output([&](Event event) {
        if (event.kind == WEIR_EVENT_ROWS) {
          const size_t rows = event.batch.rows;
          const auto read = std::exchange(event.batch.columns, {});
          for (const Column& column : all) {
            const auto place = given.find(column.name);
            event.batch.columns.push_back(place ? read[*place] : repeated(column.type, std::nullopt, rows));
          }
          event.batch.columns.push_back(repeated(Kind::text, operation, rows));
          event.batch.columns.push_back(repeated(Kind::instant, when, rows));
        } else if (operation) {
          return;  // A bad key was rejected with its row.
        }
        table.out().emit(std::move(event));
      }));
}

std::vector<std::string> order_of(const BackfilledTable& table) {
  return table.wanted().is(WEIR_SELECTION_AT_ONCE) ? std::vector<std::string>() : table.order();
}

void read_next_range(BackfilledTable& table, int64_t time) {
  BackfillProgress& progress = table.progress().value();
  auto order = order_of(table);
  if (order != progress.order) progress = {};
  const int64_t rows = LoadRanges::rows_after(table.wanted(), progress.rows, large_range);
  const KeyRange range{progress.after, order.empty() ? Key() : table.key_above(progress.after, rows),
                       std::exchange(progress.moved, {})};
  // A table that is one range is its own snapshot, and needs no read of its keys.
  const bool is_whole = range.after.empty() && range.last.empty();
  announce_rows(table);
  if (is_whole) begin_snapshot(table, time);
  emit_rows(table, table.columns(), range, std::nullopt, time);
  if (is_whole) table.out().end_snapshot(snapshot_name);
  table.announce_changes();
  progress = {.after = range.last,
              .rows = progress.rows + rows,
              .has_read_all = range.last.empty(),
              .order = std::move(order)};
  if (is_whole) table.progress().reset();
}

void read_keys(BackfilledTable& table, int64_t time) {
  announce_rows(table);
  begin_snapshot(table, time);
  KeyRange range;
  do {
    range.after = std::move(range.last);
    range.last = table.key_above(range.after, large_range);
    emit_rows(table, table.columns().key(), range, "K", time);
  } while (!range.last.empty());
  table.announce_changes();
}

// These statements share no snapshot. A key that they miss has changed meanwhile, so the log shows it.
void find_extra_rows(BackfilledLog& log, const std::vector<BackfilledTable*>& tables, int64_t time) try {
  for (BackfilledTable* table : tables) read_keys(*table, time);
  log.catch_up();
  for (BackfilledTable* table : tables) {
    table->out().end_snapshot(snapshot_name);
    table->progress().reset();
  }
} catch (const TableAltered&) {
  throw retry_error("a table was altered while a backfill read the keys");
}

// Its keys are read in the same ranges, so the order must still hold.
bool has_read_all(BackfilledTable& table) {
  const BackfillProgress& progress = table.progress().value();
  return progress.has_read_all && progress.order == order_of(table);
}

// Gives those whose rows have all been read. The others take turns, so that a large one keeps no small one waiting.
std::vector<BackfilledTable*> read_ranges(BackfilledLog& log, std::deque<BackfilledTable*>& waiting,
                                          int64_t time, Clock::time_point deadline) {
  std::vector<BackfilledTable*> read;
  do {
    BackfilledTable* table = waiting.front();
    waiting.pop_front();
    const auto& progress = table->progress();
    if (progress && !has_read_all(*table)) table->hold([&] { read_next_range(*table, time); });
    if (!progress) continue;
    progress->has_read_all ? read.push_back(table) : waiting.push_back(table);
    log.commit();
  } while (!waiting.empty() && Clock::now() < deadline);
  return read;
}

}  // namespace

void BackfillProgress::note_move_in_part(Key key) {
  constexpr size_t most_moves = 1000;
  if (after.empty()) return;
  moved.push_back(std::move(key));
  if (moved.size() > most_moves) *this = {};
}

void backfill(BackfilledLog& log, const std::vector<BackfilledTable*>& tables) try {
  std::deque waiting(tables.begin(), tables.end());
  while (!waiting.empty()) {
    const auto asked = Clock::now();
    const int64_t time = log.open_snapshot();
    // A snapshot may have to wait for open transactions. One that was hard to get is used for longer.
    const auto opened = Clock::now();
    const auto deadline = opened + std::max<Clock::duration>(std::chrono::seconds(1), (opened - asked) * 4);
    const auto read = read_ranges(log, waiting, time, deadline);
    log.close_snapshot();
    log.commit();
    if (!read.empty()) find_extra_rows(log, read, time);
  }
} catch (const TableAltered&) {
  log.close_snapshot();
}

}  // namespace weir::capture
