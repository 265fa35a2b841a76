// Compares the columns that a target's `prepare` is given with those that the table has.
#pragma once

#include <weir/schema.hpp>

namespace weir {

// Points into the two schemas that were compared.
struct ColumnChange {
  const Column& wanted;
  const Column* stored;  // Null for a new column.

  bool is_added() const { return stored == nullptr; }
  bool is_renamed() const { return !is_added() && stored->name != wanted.name; }
  bool is_retyped() const { return !is_added() && stored->type != wanted.type; }
};

// `prepare` gives the stored columns first and in order, so their places identify them. A database that
// moves a column when it retypes it, or a table that others alter too, has to go by names.
enum class MatchBy : uint8_t { place, name };

// One for each wanted column, in order, even if nothing about it changes.
inline std::vector<ColumnChange> compare_columns(const Schema& stored, const Schema& wanted, MatchBy match) {
  const auto find_stored = [&](const Column& column, size_t place) -> const Column* {
    const Column* in_place = place < stored.size() ? &stored[place] : nullptr;
    if (match == MatchBy::place) return in_place;
    if (stored.has(column.name)) return &stored.named(column.name);
    if (!column.metadata.contains(WEIR_META_RENAMED_FROM)) return nullptr;
    if (const auto former = stored.find(column.meta(WEIR_META_RENAMED_FROM))) return &stored[*former];
    // After two renames in one transaction, the table has neither the first name nor the last.
    return in_place != nullptr && !wanted.has(in_place->name) ? in_place : nullptr;
  };
  std::vector<ColumnChange> changes;
  for (const Column& column : wanted) changes.push_back({column, find_stored(column, changes.size())});
  return changes;
}

}  // namespace weir
