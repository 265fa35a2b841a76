// Columns of text that spell the values of another type. See WEIR_META_HOLDS.
#pragma once

#include <weir/builder.hpp>

namespace weir {

// See WEIR_META_SYSTEM.
inline constexpr const char* duckdb_system = "duckdb";

// Metadata from the stage `types` to `apply`.
// `weir prepare --retype` converts the column. This is a JSON object of the metadata that its stored text would have.
inline constexpr const char* converted_mark = "weir.converted";
// Its native type is not as its table has it, even if its type is. This says how, unless only the definition differs.
inline constexpr const char* altered_mark = "weir.altered";

// A decimal whose digits are yet to be fitted to the data.
inline constexpr Type any_decimal = Type::decimal(0, 0);

inline std::optional<Type> held_type(const Column& column) {
  if (!column.type.is_text() || !column.metadata.contains(WEIR_META_HOLDS)) return std::nullopt;
  return find_nested_type(column.meta(WEIR_META_HOLDS), [](std::string_view leaf) {
    return leaf == "decimal" ? any_decimal : find_type(leaf);
  });
}

inline bool needs_fitting(Type type) {
  return has_leaf(type, [](Type leaf) { return leaf == any_decimal; });
}

// Text in place of a fitted decimal. A stored value has the zeros of whichever scale its column had last, so all are
// compared without those.
inline bool is_number_text(const Column& column) {
  return column.type == Kind::text && column.metadata.contains(WEIR_META_FITTED);
}

// As DuckDB gives its extended types under WEIR_SELECTION_PLAIN_TYPES.
inline bool is_spelt_by_duckdb(const Column& column) {
  const auto held = held_type(column);
  return held && held->is_extended() && !needs_fitting(*held) &&
         column.meta(WEIR_META_SYSTEM) == duckdb_system;
}

// So many zeros at the end of a number are likely to be the places of other numbers, and count among its digits.
inline constexpr int most_idle_places = 6;

// What a decimal needs in order to hold some numbers.
struct Digits {
  int whole = 0;
  int scale = 0;

  bool operator==(const Digits&) const = default;
  void add(Digits other) {
    whole = std::max(whole, other.whole);
    scale = std::max(scale, other.scale);
  }
  // Every digit after the point counts, if it is a zero too. Nothing for NaN, say.
  static std::optional<Digits> of(std::string_view number) {
    if (number.starts_with('-')) number.remove_prefix(1);
    const std::string_view before = number.substr(0, number.find('.'));
    const std::string_view after = number.substr(std::min(number.size(), before.size() + 1));
    if (number.empty() || !std::ranges::all_of(before, is_digit) || !std::ranges::all_of(after, is_digit))
      return std::nullopt;
    return Digits{static_cast<int>(before.size() - std::min(before.size(), before.find_first_not_of('0'))),
                  static_cast<int>(after.size())};
  }
};

}  // namespace weir
