// From one type to another. SQL's casts round and cut; here a value is exact, or its row fails.
#pragma once

#include "plugins/lib/columns/held_types.hpp"

namespace weir {

struct Converted {
  Array values;
  std::map<size_t, std::string> failures;  // Why a row has no value.
};

// What a conversion may give up.
struct Leeway {
  int32_t times = WEIR_ROUND_NEVER;
  bool rounds_to_floats = false;
};

bool can_convert(Type from, Type to);

// The columns' metadata says how text is spelt, and how many digits of a second `to` holds.
Converted converted(const Array& values, const Column& from, const Column& to, Leeway leeway = {});
// The same, but it throws for the first that fails.
Array converted_whole(const Array& values, const Column& from, const Column& to, Leeway leeway = {});

// A column of text as the nesting of `shape`, with text in place of each other type.
Converted taken_apart(const Array& values, const Column& from, Type shape);

// 1.50 becomes 1.5, and 2.0 becomes 2. See `is_number_text`.
Array without_last_zeros(const Array& numbers);

// To a column of text forms, and back.
Array as_text(const Array& values);
Array from_text(const Array& texts, Type type);
// With text in place of each extended type.
Schema with_text_forms(Schema columns);
// A copy whose children have nothing but its own values.
Array compacted(const Array& values);

}  // namespace weir
