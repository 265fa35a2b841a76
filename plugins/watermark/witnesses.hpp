// A few of the newest rows. The next read must bring each again, unless it was deleted or the source went
// back.
#pragma once

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/watermark/horizon.hpp"

namespace weir::watermark {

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
