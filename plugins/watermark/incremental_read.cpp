#include "plugins/watermark/incremental_read.hpp"

#include <weir/builder.hpp>

namespace weir::watermark {

// A row's hash and value in memory, and its hash as text on the way to the target.
constexpr int64_t bytes_per_window_row = 256;

IncrementalRead::IncrementalRead(const Context& context, const Config& config, const Position& position,
                                 const Schema& schema, Horizon horizon)
    : schema_(schema),
      column_(schema.index_of(config.column.name)),
      // Old changes are purged from a change table, so none of them can be a witness.
      key_(config.change_table.empty() ? schema.indexes_of(schema.key().names()) : std::vector<size_t>()),
      horizon_(std::move(horizon)),
      resumes_(position.loading && config.change_table.empty()),
      position_(horizon_.mark_of(position.value)),
      stored_(context),
      next_(static_cast<size_t>(context.own_memory_bytes() / bytes_per_window_row)),
      witnesses_(horizon_, position) {
  if (resumes_) {
    take_over_window(position);
  } else if (!again_) {
    find_stored_columns(position);
  }
}

void IncrementalRead::take_over_window(const Position& position) {
  const auto edge = next_edge();
  if (!position.window || horizon_.mark_of(position.window->from) > edge) {
    next_.lose();
    return;
  }
  greatest_ = horizon_.mark_of(position.window->greatest);
  for (const RowHash& hash : stored_.hashes()) next_.add(hash, std::nullopt, edge);
}

void IncrementalRead::find_stored_columns(const Position& position) {
  if (!position.window || horizon_.mark_of(position.window->from) > horizon_.bounds().lower) return;
  // A column that was added since does not count; one that is gone or has another type spoils every hash.
  std::vector<size_t> indexes;
  for (const auto& [name, type] : position.window->columns) {
    const auto index = schema_.find(name);
    if (!index || !has_same_layout(schema_[*index].type, parse_type(type))) return;
    indexes.push_back(*index);
  }
  stored_columns_ = std::move(indexes);
  stored_greatest_ = horizon_.mark_of(position.window->greatest);
}

Batch IncrementalRead::fresh_rows(const Batch& batch) {
  const Array& values = batch[column_];
  const auto& [lower, upper] = horizon_.bounds();
  const auto mark_at = [&](size_t row) {
    return values.is_null(row) ? std::nullopt : std::optional(horizon_.scale().at(values, row));
  };
  std::vector<bool> wanted(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const auto mark = mark_at(row);
    wanted[row] = mark ? mark >= lower && (!upper || mark <= upper) : !again_;
    if (!wanted[row] || !mark) continue;
    if (mark > greatest_) greatest_ = mark;
    if (mark > greatest_past_ && horizon_.is_past(*mark)) greatest_past_ = mark;
  }

  // Only rows near an edge are hashed, which in a large load is next to none.
  const auto edge = next_edge();
  std::vector<size_t> may_be_stored;
  std::vector<size_t> in_next_window;
  std::vector<size_t> may_witness;
  for (size_t row = 0; row < batch.rows && !again_; ++row) {
    if (!wanted[row]) continue;
    const auto mark = mark_at(row);
    if (stored_columns_ && (!mark || mark <= stored_greatest_)) may_be_stored.push_back(row);
    if (!mark || mark >= edge) in_next_window.push_back(row);
    if (mark && !key_.empty() && (mark >= edge || witnesses_.awaits(*mark))) may_witness.push_back(row);
  }
  const auto next_hashes = hash_rows(take(batch, in_next_window));
  for (size_t i = 0; i < next_hashes.size(); ++i) next_.add(next_hashes[i], mark_at(in_next_window[i]), edge);
  const auto keys = hash_rows(take(batch.select(key_), may_witness));
  for (size_t i = 0; i < keys.size(); ++i)
    witnesses_.see(keys[i], horizon_.scale().at(values, may_witness[i]));
  if (stored_columns_) {
    const auto hashes = hash_rows(take(batch.select(*stored_columns_), may_be_stored));
    for (size_t i = 0; i < hashes.size(); ++i) wanted[may_be_stored[i]] = !stored_.take(hashes[i]);
  }
  return filter(batch, [&](size_t row) { return wanted[row]; });
}

bool IncrementalRead::is_fresh(const Rejection& rejection) {
  if (again_) return true;
  const RowHash hash =
      hash_text("rejected " + (rejection.record.empty() ? rejection.place : rejection.record));
  next_.add(hash, std::nullopt, next_edge());
  return !stored_.take(hash);
}

std::optional<size_t> IncrementalRead::finish(Position& position, const Context& context) {
  if (again_) {
    // Rows that were delivered now, and that the next run reads too, are not among the hashes.
    if (position.window && greatest_ && greatest_ >= horizon_.mark_of(position.window->from))
      position.window.reset();
    return std::nullopt;
  }
  const auto edge = next_edge();
  auto hashes = next_.hashes(edge);
  horizon_.advance(position, next_position());
  witnesses_.store(position, edge);
  position.window.reset();
  if (hashes) {
    auto& window = position.window.emplace(Position::Window{
        horizon_.text_of(std::max(edge, horizon_.bounds().lower)), horizon_.text_of(greatest_), {}});
    for (const Column& column : schema_) window.columns.emplace_back(column.name, type_name(column.type));
  }
  const bool overflowed = !hashes;
  stored_.replace_with(std::move(hashes).value_or(std::vector<RowHash>()), context);
  return overflowed ? std::optional(next_.most_rows()) : std::nullopt;
}

}  // namespace weir::watermark
