#include "plugins/watermark/shaper.hpp"

#include "plugins/lib/columns/operations.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir::watermark {

Shaper::Shaper(const Config& config, duck::Scratch& scratch, const Schema& input, bool is_change_table,
               const std::string& sequence, bool with_operations)
    : input_(input) {
  add_data_columns(config, is_change_table);
  const bool has_changes = is_change_table || config.change_table.empty();
  const Schema& changes = has_changes ? input : config.change_columns;
  const auto compile = [&](const char* option, const std::string& text, std::optional<Expression>& into) {
    try {
      if (!text.empty()) into.emplace(Expression::condition(scratch, text, changes, config.types));
    } catch (const Error& error) {
      throw error.at(option);
    }
    if (!has_changes) into.reset();
  };
  compile("soft_delete", config.soft_delete, soft_delete_);
  compile("before_image", config.before_image, before_image_);
  if (!sequence.empty()) {
    output_.emplace_back(WEIR_COLUMN_SEQUENCE, sequence_type(changes.named(sequence)));
    if (has_changes) sequence_ = input.index_of(sequence);
  }
  if (!config.from.empty()) {
    const Column& from = changes.named(config.from);
    const bool is_empty = from.meta(WEIR_META_GUESSED) == "nothing";
    if (!in_microseconds(from.type).is_moment() && !is_empty)
      throw config_error("from: column " + shown(from.name) + " is " + type_name(from.type) +
                         ", not a date or a timestamp");
    output_.emplace_back(WEIR_COLUMN_TIME, is_empty ? Kind::instant : from.type);
    if (has_changes && !is_empty) time_ = input.index_of(config.from);
  }
  if (!config.soft_delete.empty() || with_operations) output_ = with_operation(output_);
  if (config.pairs_images && before_image_ && soft_delete_ && !output_.key().empty())
    old_keys_.emplace(scratch, output_);
}

void Shaper::add_data_columns(const Config& config, bool is_change_table) {
  data_ = input_.indexes_of(is_change_table ? config.names_in_change_table : input_.names());
  for (size_t i = 0; i < data_.size(); ++i) {
    Column& column = output_.emplace_back(input_[data_[i]]);
    const bool of_delivery =
        !config.incidental_prefix.empty() && lower_case(column.name).starts_with(config.incidental_prefix);
    if (of_delivery || column.name == config.from) column.metadata[WEIR_META_INCIDENTAL] = "true";
    if (is_change_table) column.name = config.data_columns[i].name;
  }
  // A change table's own key is of no use.
  if (is_change_table && (output_.key().empty() || output_.key().size() != input_.key().size()))
    output_.set_key(config.data_columns.key().names());
}

// Most conditions read a column of few values, and each evaluation takes DuckDB a millisecond.
std::vector<bool> Shaper::holds(Expression& expression, const Batch& batch, std::vector<bool>& skipped,
                                const Output& out) {
  constexpr size_t most_known = 256;
  std::map<RowHash, bool>& known = known_[&expression];
  const Batch inputs = batch.select(input_.indexes_of(expression.inputs()));
  const auto hashes = hash_rows(inputs);
  std::vector<bool> truths(batch.rows);
  std::vector<size_t> unknown;
  for (size_t row = 0; row < batch.rows; ++row) {
    const auto found = known.find(hashes[row]);
    found != known.end() ? static_cast<void>(truths[row] = found->second) : unknown.push_back(row);
  }
  const auto result = expression.evaluate(take(inputs, unknown));
  for (size_t i = 0; i < unknown.size(); ++i) {
    const size_t row = unknown[i];
    if (const auto failure = result.failures.find(i); failure != result.failures.end()) {
      if (!skipped[row])
        out.reject(reject_row(input_, batch, row, join(expression.inputs()), failure->second));
      skipped[row] = true;
      continue;
    }
    truths[row] = !result.values.is_null(i) && result.values.boolean(i);
    if (known.size() < most_known) known.emplace(hashes[row], truths[row]);
  }
  return truths;
}

Batch Shaper::shape(const Batch& batch, const Output& out) {
  Batch result = batch.select(data_);
  if (sequence_) result.columns.push_back(as_sequence(batch[*sequence_]));
  for (size_t i = result.columns.size(); i < output_.size(); ++i) {
    result.columns.push_back(time_ && output_[i].name == WEIR_COLUMN_TIME
                                 ? batch[*time_]
                                 : repeated(output_[i].type, std::nullopt, batch.rows));
  }
  if (!soft_delete_ && !before_image_) return result;
  std::vector<bool> skipped(batch.rows);
  if (before_image_) {
    const auto images = holds(*before_image_, batch, skipped, out);
    for (size_t row = 0; row < batch.rows; ++row) skipped[row] = skipped[row] || images[row];
    if (old_keys_) old_keys_->note(result, images);
  }
  if (soft_delete_) {
    const auto deletes = holds(*soft_delete_, batch, skipped, out);
    Operations operations(output_, result);
    for (size_t row = 0; row < batch.rows; ++row) operations[row] = deletes[row] ? 'D' : '\0';
    result = operations.written_to(output_, result);
  }
  return filter(result, [&](size_t row) { return !skipped[row]; });
}

void Shaper::finish(const Output& out) {
  if (old_keys_) old_keys_->visit([&](const Batch& deletes) { out.rows(deletes); });
}

Batch Shaper::marked(std::string_view operation, const Schema& columns, const Batch& batch) const {
  Batch result{batch.rows, {}};
  for (const Column& column : output_) {
    const auto index = column.key > 0 ? columns.find(column.name) : std::nullopt;
    if (index && columns[*index].type != column.type)
      throw config_error("find_deletes: the key column " + shown(column.name) +
                         " differs in type between the table and its changes");
    const auto mark = column.name == WEIR_COLUMN_OPERATION ? std::optional(operation) : std::nullopt;
    result.columns.push_back(index ? batch[*index] : repeated(column.type, mark, batch.rows));
  }
  return result;
}

}  // namespace weir::watermark
