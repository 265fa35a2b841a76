// One read of new rows: what it lets through, and what the next one must know of it.
#pragma once

#include "plugins/watermark/window.hpp"

namespace weir::watermark {

class IncrementalRead {
 public:
  IncrementalRead(const Context& context, const Config& config, const Position& position,
                  const Schema& schema, Horizon horizon);

  const Horizon& horizon() const { return horizon_; }
  // Whether the stored hashes tell every row that was delivered before.
  bool knows_delivered() const { return stored_columns_.has_value(); }
  bool misses_witnesses() const { return witnesses_.are_missing(); }
  // Drops the rows outside the range, and those known to have been delivered.
  Batch fresh_rows(const Batch& batch);
  bool is_fresh(const Rejection& rejection);
  // Moves the position on, and stores the window. Returns the most rows that it can hold if it had more.
  std::optional<size_t> finish(Position& position, const Context& context);

 private:
  void find_stored_columns(const Position& position);
  void take_over_window(const Position& position);
  // Rows that an earlier run loaded may have changed since, so what a resumed load sees is no bound.
  std::optional<Mark> next_position() const {
    return std::max(position_, horizon_.cap() || resumes_ ? horizon_.cap() : greatest_past_);
  }
  std::optional<Mark> next_edge() const { return horizon_.next_start(next_position()); }

  Schema schema_;
  size_t column_;
  std::vector<size_t> key_;
  Horizon horizon_;
  bool again_ = horizon_.reads_again();
  bool resumes_;
  std::optional<Mark> position_;
  std::optional<Mark> greatest_;
  std::optional<Mark> greatest_past_;

  StoredWindow stored_;
  std::optional<std::vector<size_t>> stored_columns_;
  std::optional<Mark> stored_greatest_;
  NextWindow next_;
  Witnesses witnesses_;
};

}  // namespace weir::watermark
