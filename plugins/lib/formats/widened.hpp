// Gives the values of an older file the types that their columns have now.
#pragma once

#include <weir/builder.hpp>

#include "plugins/lib/columns/conversion.hpp"

namespace weir::files {

// A column from the text forms that `spell` gives for its rows.
template <class Spell>
Array spelt(size_t rows, Type to, const Spell& spell) {
  ColumnBuilder texts(to);
  for (size_t row = 0; row < rows; ++row) {
    const std::optional<std::string> text = spell(row);
    text ? texts.append_text(*text) : texts.append_null();
  }
  return texts.finish();
}

// `to` holds the text forms of the values.
inline Array widened(const Array& values, Type to) {
  if (has_same_layout(values.type(), to)) return values.as(to);
  if (values.type().is_extended() || to.is_extended()) return converted_whole(values, {}, {"", to});
  const bool widens_float = values.type() == Kind::float32 && to == Kind::float64;
  return spelt(values.size(), to, [&](size_t row) {
    return values.is_null(row) ? std::nullopt
                               : std::optional(widens_float ? format_float<double>(values.value<float>(row))
                                                            : values.text(row));
  });
}

}  // namespace weir::files
