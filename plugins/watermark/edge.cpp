#include "plugins/watermark/edge.hpp"

#include "plugins/common/widening.hpp"

namespace weir::watermark {
namespace {

// A row's hash and value in memory, and its hash as text on the way to the target.
constexpr int64_t bytes_per_window_row = 256;

std::optional<std::string> optional_text(const Json& object, const char* name) {
  const Json value = object.value(name, Json());
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json text_or_null(const std::optional<std::string>& text) { return text ? Json(*text) : Json(); }

}  // namespace

Position::Position(const std::string& checkpoint) {
  const Json stored = parse_checkpoint(checkpoint, 1);
  loading = stored.value("loading", false);
  cap = optional_text(stored, "cap");
  started = !checkpoint.empty() && !loading;
  value = optional_text(stored, "position");
  type = stored.value("type", "");
  first_columns = text_list(stored, "first_columns");
  keys_compared_at = stored.value("keys_compared_at", keys_compared_at);
  if (const Json kept = stored.value("window", Json()); kept.is_object()) {
    window = {optional_text(kept, "from"), optional_text(kept, "greatest"), kept.at("columns")};
  }
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1},
              {"position", text_or_null(value)},
              {"type", type},
              {"first_columns", first_columns},
              {"keys_compared_at", keys_compared_at}};
  if (loading) stored.update({{"loading", true}, {"cap", text_or_null(cap)}});
  if (window) {
    Json columns = Json::array();
    for (const auto& [name, of_type] : window->columns) columns.push_back(Json::array({name, of_type}));
    stored["window"] = {{"from", text_or_null(window->from)},
                        {"greatest", text_or_null(window->greatest)},
                        {"columns", columns}};
  }
  return stored.dump();
}

Bounds bounds_of(const Scale& scale, const Config& config, const Position& position,
                 const std::optional<TextRange>& again) {
  Bounds bounds;
  if (again) {
    if (!again->first.empty()) bounds.lower = scale.parse(again->first, "--range");
    if (!again->second.empty()) bounds.upper = scale.parse(again->second, "--range");
    if (bounds.upper && bounds.upper < bounds.lower) throw config_error("--range: it ends before it starts");
    return bounds;
  }
  if (position.value && !position.type.empty() &&
      parse_type(position.type).is_text() != scale.type().is_text()) {
    throw config_error("the watermark column " + shown(config.column.name) + " changed from " +
                       position.type + " to " + type_name(scale.type()) +
                       ", which has another order; run with --reload");
  }
  if (position.value) bounds.lower = scale.less_lookback(scale.parse(*position.value, "the position"));
  if (config.start_at)
    bounds.lower = std::max(bounds.lower, std::optional(scale.parse(*config.start_at, "start_at")));
  return bounds;
}

Edge::Edge(const Context& context, const Config& config, const Position& position, const Schema& schema,
           const std::optional<std::string>& cap, const std::optional<TextRange>& again)
    : schema_(schema),
      column_(schema.index_of(config.column.name)),
      scale_(schema[column_], config.lookback),
      again_(again.has_value()),
      resumes_(position.loading && config.change_table.empty()),
      is_empty_(schema[column_].meta(WEIR_META_GUESSED) == "nothing"),
      stored_(context),
      next_(static_cast<size_t>(context.own_memory_bytes() / bytes_per_window_row)) {
  if (!is_empty_) bounds_ = bounds_of(scale_, config, position, again);
  position_ = mark_of(position.value, "the position");
  start_at_ = mark_of(config.start_at, "start_at");
  cap_ = mark_of(cap, "the greatest value");
  if (cap_ && !scale_.is_finite(*cap_)) cap_.reset();
  if (resumes_) {
    take_over_window(position);
  } else if (!again_) {
    find_stored_columns(position);
  }
}

void Edge::take_over_window(const Position& position) {
  if (!position.window || mark_of(position.window->from, "the position") > next_edge()) {
    next_.lose();
    return;
  }
  greatest_ = mark_of(position.window->greatest, "the position");
  for (const RowHash& hash : stored_.hashes()) next_.add(hash, std::nullopt, next_edge());
}

std::optional<Mark> Edge::mark_of(const std::optional<std::string>& text, const char* what) const {
  return text && !is_empty_ ? std::optional(scale_.parse(*text, what)) : std::nullopt;
}

void Edge::find_stored_columns(const Position& position) {
  if (!position.window || mark_of(position.window->from, "the position") > bounds_.lower) return;
  // A column that was added since does not count; one that is gone or has another type spoils every hash.
  std::vector<size_t> indexes;
  for (const auto& [name, type] : position.window->columns) {
    const auto index = schema_.find(name);
    if (!index || arrow_format(schema_[*index].type) != arrow_format(parse_type(type))) return;
    indexes.push_back(*index);
  }
  stored_columns_ = std::move(indexes);
  stored_greatest_ = mark_of(position.window->greatest, "the position");
}

std::optional<Mark> Edge::next_edge() const {
  const auto position = next_position();
  return std::max(position ? scale_.less_lookback(*position) : std::nullopt, start_at_);
}

Batch Edge::fresh_rows(const Batch& batch) {
  const Array& values = batch[column_];
  const auto mark_at = [&](size_t row) {
    return values.is_null(row) ? std::nullopt : std::optional(scale_.at(values, row));
  };
  std::vector<bool> wanted(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) {
    const auto mark = mark_at(row);
    wanted[row] = mark ? mark >= bounds_.lower && (!bounds_.upper || mark <= bounds_.upper) : !again_;
    if (!wanted[row] || !mark) continue;
    if (mark > greatest_) greatest_ = mark;
    if (mark > greatest_finite_ && scale_.is_finite(*mark)) greatest_finite_ = mark;
  }
  // Only rows near an edge are hashed, which in a large load is next to none.
  const auto edge = next_edge();
  std::vector<size_t> may_be_stored;
  std::vector<size_t> in_next_window;
  for (size_t row = 0; row < batch.rows && !again_; ++row) {
    if (!wanted[row]) continue;
    const auto mark = mark_at(row);
    if (stored_columns_ && (!mark || mark <= stored_greatest_)) may_be_stored.push_back(row);
    if (!mark || mark >= edge) in_next_window.push_back(row);
  }
  const auto next_hashes = hash_rows(take(batch, in_next_window));
  for (size_t i = 0; i < next_hashes.size(); ++i) next_.add(next_hashes[i], mark_at(in_next_window[i]), edge);
  if (stored_columns_) {
    const auto hashes = hash_rows(take(batch.select(*stored_columns_), may_be_stored));
    for (size_t i = 0; i < hashes.size(); ++i) wanted[may_be_stored[i]] = !stored_.take(hashes[i]);
  }
  return filter(batch, [&](size_t row) { return wanted[row]; });
}

bool Edge::is_fresh(const Rejection& rejection) {
  if (again_) return true;
  const RowHash hash =
      hash_text("rejected " + (rejection.record.empty() ? rejection.place : rejection.record));
  next_.add(hash, std::nullopt, next_edge());
  return !stored_.take(hash);
}

std::optional<size_t> Edge::finish(Position& position, const Context& context) {
  if (again_) {
    // Rows that were delivered now, and that the next run reads too, are not among the hashes.
    if (position.window && greatest_ && greatest_ >= mark_of(position.window->from, "the position"))
      position.window.reset();
    return std::nullopt;
  }
  const auto edge = next_edge();
  auto hashes = next_.hashes(edge);
  if (!is_empty_) {
    position.value = text_of(next_position());
    position.type = type_name(scale_.type());
  }
  position.window.reset();
  if (hashes) {
    auto& window = position.window.emplace(
        Position::Window{text_of(std::max(edge, bounds_.lower)), text_of(greatest_), {}});
    for (const Column& column : schema_) window.columns.emplace_back(column.name, type_name(column.type));
  }
  const bool overflowed = !hashes;
  stored_.replace_with(std::move(hashes).value_or(std::vector<RowHash>()), context);
  return overflowed ? std::optional(next_.most_rows()) : std::nullopt;
}

}  // namespace weir::watermark
