// The rows at the watermark's edge, which the next run reads again: their hashes, counted, and a few that
// must come.
#pragma once

#include <weir/context.hpp>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/watermark/horizon.hpp"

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

// A few of the newest rows. The next read must bring each again, unless it was deleted or the source went
// back.
class Witnesses {
 public:
  Witnesses(const Horizon& horizon, const Position& position);

  // Whether a row with that value could be one of the last read's.
  bool awaits(const Mark& mark) const { return !awaited_.empty() && mark >= least_awaited_; }
  void see(const RowHash& key, const Mark& mark);
  bool are_missing() const { return !awaited_.empty(); }
  // Stores the newest that were seen, of those that a read from `start` on brings.
  void store(Position& position, const std::optional<Mark>& start) const;

 private:
  const Horizon& horizon_;
  std::map<uint64_t, Mark> awaited_;
  Mark least_awaited_;
  // Rows ahead of the clock are kept apart, since they would stay the newest however old they are.
  std::array<std::set<std::pair<Mark, uint64_t>>, 2> newest_;
};

}  // namespace weir::watermark
