// Turns one table's changes into batches, with the columns that describe each change.
#pragma once

#include <weir/rejection.hpp>

#include <span>

#include "plugins/lib/capture/change.hpp"

namespace weir::capture {

class ChangeFeed {
 public:
  struct Decoder {
    // Appends a value of that column, as the log spells it, at that place among the writer's columns.
    std::function<void(RowWriter& writer, size_t place, size_t column, std::string_view text)> append;
    // Before a batch is sent: fills in the last columns, if the log leaves those out.
    std::function<void(RowWriter& writer)> complete;
  };

  ChangeFeed(Context context, Output out, Decoder decoder)
      : context_(std::move(context)), out_(std::move(out)), decoder_(std::move(decoder)) {}

  // With the key marked. See WEIR_SELECTION_KEYLESS.
  void set_columns(Schema columns, bool is_keyless);
  bool has_columns() const { return writer_.has_value(); }
  const std::vector<size_t>& key() const { return key_; }
  // Emits the schema again, after rows that had another.
  void announce();

  // The cells are in the order of the columns. `before` is empty if the log does not have the row as it was, and
  // `after` is for a delete.
  void add(char operation, std::span<const Cell> before, std::span<const Cell> after, const Moment& moment);
  // Whether the last change gave its row another key, and left out some of its values.
  bool moved_in_part() const { return moved_in_part_; }
  void flush();

 private:
  void write(char operation, std::span<const Cell> row, std::span<const Cell> old_key, const Moment& moment);
  void append(size_t place, size_t column, const Cell& cell);

  Context context_;
  Output out_;
  Decoder decoder_;
  Schema columns_;
  std::vector<size_t> key_;
  bool is_keyless_ = false;
  // These columns slow a merge down, so the feed has them only from when they are first needed.
  bool has_old_key_ = false;
  std::set<size_t> marked_;
  std::vector<Cell> cells_;
  bool moved_in_part_ = false;
  std::optional<RowWriter> writer_;
};

}  // namespace weir::capture
