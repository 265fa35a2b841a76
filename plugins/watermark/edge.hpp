// One read of new rows: where it starts, what it lets through, and where the next one starts.
#pragma once

#include "plugins/watermark/config.hpp"
#include "plugins/watermark/window.hpp"

namespace weir::watermark {

// The checkpoint. Values are in their text forms.
struct Position {
  explicit Position(const std::string& checkpoint);
  std::string to_checkpoint() const;

  bool started = false;
  std::optional<std::string> value;
  std::string type;
  // Only a part of the first load is committed. `cap` is the greatest value from before it began.
  bool loading = false;
  std::optional<std::string> cap;
  // The columns that every row of the table has had from the start.
  std::vector<std::string> first_columns;
  int64_t keys_compared_at = 0;

  // The stored hashes are those of all delivered rows from `from` on, over these columns.
  struct Window {
    std::optional<std::string> from;
    std::optional<std::string> greatest;
    std::vector<std::pair<std::string, std::string>> columns;  // Name and type.
  };
  std::optional<Window> window;
};

using TextRange = std::pair<std::string, std::string>;  // An empty end is open.

struct Bounds {
  std::optional<Mark> lower;
  std::optional<Mark> upper;
};

Bounds bounds_of(const Scale& scale, const Config& config, const Position& position,
                 const std::optional<TextRange>& again);

class Edge {
 public:
  // `cap` is the greatest value found before the read; `again` is --range.
  Edge(const Context& context, const Config& config, const Position& position, const Schema& schema,
       const std::optional<std::string>& cap, const std::optional<TextRange>& again);

  // Whether the stored hashes tell every row that was delivered before.
  bool knows_delivered() const { return stored_columns_.has_value(); }
  std::optional<std::string> lower_text() const { return text_of(bounds_.lower); }

  // Drops the rows outside the range, and those known to have been delivered.
  Batch fresh_rows(const Batch& batch);
  bool is_fresh(const Rejection& rejection);
  // Moves the position on, and stores the window. Returns the most rows that it can hold if it had more.
  std::optional<size_t> finish(Position& position, const Context& context);

 private:
  std::optional<std::string> text_of(const std::optional<Mark>& mark) const {
    return mark ? std::optional(scale_.text(*mark)) : std::nullopt;
  }
  std::optional<Mark> mark_of(const std::optional<std::string>& text, const char* what) const;
  void find_stored_columns(const Position& position);
  void take_over_window(const Position& position);
  // Rows that an earlier run loaded may have changed since, so what a resumed load sees is no bound.
  std::optional<Mark> next_position() const {
    return std::max(position_, cap_ || resumes_ ? cap_ : greatest_finite_);
  }
  std::optional<Mark> next_edge() const;

  Schema schema_;
  size_t column_;
  Scale scale_;
  bool again_;
  bool resumes_;
  bool is_empty_;  // The column has no values, and so no type to go by.
  Bounds bounds_;
  std::optional<Mark> position_;
  std::optional<Mark> start_at_;
  std::optional<Mark> cap_;
  std::optional<Mark> greatest_;
  std::optional<Mark> greatest_finite_;

  StoredWindow stored_;
  std::optional<std::vector<size_t>> stored_columns_;
  std::optional<Mark> stored_greatest_;
  NextWindow next_;
};

}  // namespace weir::watermark
