#include "plugins/lib/sql_client/key_rounds.hpp"

namespace weir {

KeyRounds::KeyRounds(LoadRanges ranges, uint32_t parts, FindBound find_bound)
    : ranges_(std::move(ranges)), parts_(parts), find_bound_(std::move(find_bound)), meeting_(parts) {
  find_bounds();
}

void KeyRounds::find_bounds() {
  bounds_ = {ranges_.after()};
  while (is_last()) {
    Bound found = find_bound_(bounds_.back(), ((ranges_.next_rows() - 1) / parts_) + 1);
    if (!found) return;
    bounds_.push_back(std::move(found));
  }
}

bool KeyRounds::run(uint32_t part, const ReadRows& read, const Output& out, const Json& checkpoint,
                    Deadline deadline) {
  while (true) {
    if (part < bounds_.size()) read(bounds_[part], part + 1 < bounds_.size() ? bounds_[part + 1] : Bound());
    if (is_last()) return true;
    meeting_.arrive_and_wait();
    if (part == 0 && !failed_) {
      pauses_ = Deadline::clock::now() >= deadline;
      ranges_.end_range(*bounds_.back(), ranges_.next_rows(), out, checkpoint,
                        pauses_ ? WEIR_CHECKPOINT_STALE : 0U);
      if (!pauses_) find_bounds();
    }
    meeting_.arrive_and_wait();
    // The part that failed says why.
    if (failed_ || pauses_) return false;
  }
}

void KeyRounds::leave(bool has_failed) {
  if (has_failed) failed_ = true;
  meeting_.arrive_and_drop();
}

}  // namespace weir
