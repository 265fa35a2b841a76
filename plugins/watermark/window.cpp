#include "plugins/watermark/window.hpp"

#include <format>

namespace weir::watermark {

StoredWindow::StoredWindow(const Context& context) {
  constexpr size_t digits_per_half = 16;
  context.visit_entries([&](const char* key, std::string_view digits) {
    entry_hashes_[key] = hash_text(digits);
    while (digits.size() >= 2 * digits_per_half) {
      for (uint64_t& half : hashes_.emplace_back()) {
        const char* start = std::to_address(digits.begin());
        std::from_chars(start, start + digits_per_half, half, 16);
        digits.remove_prefix(digits_per_half);
      }
    }
  });
  std::ranges::sort(hashes_);
  taken_.resize(hashes_.size());
}

bool StoredWindow::take(const RowHash& hash) {
  const auto equal = std::ranges::equal_range(hashes_, hash);
  if (equal.empty()) return false;
  uint32_t& taken = taken_[static_cast<size_t>(equal.begin() - hashes_.begin())];
  if (taken == equal.size()) return false;
  ++taken;
  return true;
}

void StoredWindow::replace_with(std::vector<RowHash> hashes, const Context& context) {
  std::ranges::sort(hashes);
  // An entry for each first byte, so that a few changes to a large window rewrite little of it.
  std::map<std::string, std::string> entries;
  for (const RowHash& hash : hashes) {
    const std::string digits = std::format("{:016x}{:016x}", hash[0], hash[1]);
    entries[digits.substr(0, 2)] += digits;
  }
  for (const auto& [key, stored] : entry_hashes_) {
    if (!entries.contains(key)) context.delete_entry(key);
  }
  for (const auto& [key, digits] : entries) {
    const auto stored = entry_hashes_.find(key);
    if (stored == entry_hashes_.end() || stored->second != hash_text(digits)) context.put_entry(key, digits);
  }
  entry_hashes_.clear();
  for (const auto& [key, digits] : entries) entry_hashes_[key] = hash_text(digits);
}

void NextWindow::drop_before(const std::optional<Mark>& edge) {
  std::erase_if(rows_, [&](const auto& row) { return row.second && row.second < edge; });
  if (rows_.size() <= most_rows_) return;
  for (const auto& [hash, mark] : rows_) {
    lost_for_good_ = lost_for_good_ || !mark;
    greatest_lost_ = std::max(greatest_lost_, mark);
  }
  rows_.clear();
}

void NextWindow::add(const RowHash& hash, std::optional<Mark> mark, const std::optional<Mark>& edge) {
  rows_.emplace_back(hash, std::move(mark));
  if (rows_.size() > most_rows_ + (most_rows_ / 4)) drop_before(edge);
}

std::optional<std::vector<RowHash>> NextWindow::hashes(const std::optional<Mark>& edge) {
  drop_before(edge);
  if (lost_for_good_ || (greatest_lost_ && greatest_lost_ >= edge)) return std::nullopt;
  std::vector<RowHash> hashes;
  hashes.reserve(rows_.size());
  for (const auto& row : rows_) hashes.push_back(row.first);
  return hashes;
}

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
