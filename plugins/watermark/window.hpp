// The rows at the watermark's edge, which the next run reads again: their hashes, counted.
#pragma once

#include <weir/context.hpp>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir::watermark {

// What the last run delivered.
class StoredWindow {
 public:
  explicit StoredWindow(const Context& context);

  // Whether there was such a row. It counts only once.
  bool take(const RowHash& hash);
  // Stores these in its place. Only the entries that differ are written.
  void replace_with(std::vector<RowHash> hashes, const Context& context);
  const std::vector<RowHash>& hashes() const { return hashes_; }

 private:
  std::map<std::string, RowHash> entry_hashes_;
  std::vector<RowHash> hashes_;  // Sorted.
  std::vector<uint32_t> taken_;  // At the first of each run of equal hashes.
};

// What this run delivers. Its lower edge rises as greater values are seen.
class NextWindow {
 public:
  explicit NextWindow(size_t most_rows) : most_rows_(most_rows) {}

  // A row without a value never leaves the window.
  void add(const RowHash& hash, std::optional<Mark> mark, const std::optional<Mark>& edge);
  // Absent if the rows were too many to keep.
  std::optional<std::vector<RowHash>> hashes(const std::optional<Mark>& edge);
  // For when rows were delivered whose hashes are not known.
  void lose() { lost_for_good_ = true; }
  size_t most_rows() const { return most_rows_; }

 private:
  void drop_before(const std::optional<Mark>& edge);

  size_t most_rows_;
  std::vector<std::pair<RowHash, std::optional<Mark>>> rows_;
  // Of the rows that were let go for want of room.
  std::optional<Mark> greatest_lost_;
  bool lost_for_good_ = false;
};

}  // namespace weir::watermark
