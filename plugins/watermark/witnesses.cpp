#include "plugins/watermark/witnesses.hpp"

namespace weir::watermark {

Witnesses::Witnesses(const Horizon& horizon, const Position& position) : horizon_(horizon) {
  for (const auto& [key, value] : position.witnesses) {
    const auto mark = horizon.mark_of(value);
    if (!mark || mark < horizon.bounds().lower || !position.started) continue;
    if (awaited_.empty() || *mark < least_awaited_) least_awaited_ = *mark;
    awaited_.emplace(parse_number<uint64_t>(key).value_or(0), *mark);
  }
}

void Witnesses::see(const RowHash& key, const Mark& mark) {
  constexpr size_t most = 4;
  const auto awaited = awaited_.find(key[0]);
  if (awaited != awaited_.end() && mark >= awaited->second) awaited_.erase(awaited);
  auto& newest = newest_.at(horizon_.is_past(mark) ? 0 : 1);
  if (newest.size() == most &&
      std::tie(mark, key[0]) < std::tie(newest.begin()->first, newest.begin()->second))
    return;
  newest.emplace(mark, key[0]);
  if (newest.size() > most) newest.erase(newest.begin());
}

void Witnesses::store(Position& position, const std::optional<Mark>& start) const {
  // Of a key that several rows share, only the newest.
  std::map<uint64_t, Mark> kept;
  for (const auto& newest : newest_) {
    for (const auto& [mark, key] : newest) {
      if (mark >= start) kept[key] = mark;
    }
  }
  position.witnesses.clear();
  for (const auto& [key, mark] : kept)
    position.witnesses.emplace_back(std::to_string(key), horizon_.scale().text(mark));
}

}  // namespace weir::watermark
