// Which type holds every value of two others.
#pragma once

#include <weir/type.hpp>

namespace weir {

// The digits before the point that an integer or a decimal can have.
inline int whole_digits(Type type) {
  switch (type.kind) {
    case Kind::int8: return 3;
    case Kind::int16: return 5;
    case Kind::int32: return 10;
    case Kind::int64: return 19;
    default: return type.precision - type.scale;
  }
}

inline bool is_exact_number(Type type) { return type.is_integer() || type.kind == Kind::decimal; }

// Text, where it takes more digits than a decimal has.
inline Type decimal_or_text(int whole, int scale) {
  return whole + scale <= max_decimal_digits ? Type::decimal(std::max(1, whole + scale), scale)
                                             : Type(Kind::text);
}

inline std::optional<Type> common_type(Type a, Type b) {
  if (a == b) return a;
  if (b.kind < a.kind) std::swap(a, b);
  if ((a.is_integer() && b.is_integer()) || (a.is_float() && b.is_float())) return b;
  if (is_exact_number(a) && is_exact_number(b)) {
    return decimal_or_text(std::max(whole_digits(a), whole_digits(b)), std::max(a.scale, b.scale));
  }
  if (a.is_integer() && a != Kind::int64 && b.is_float()) return Kind::float64;
  if (a == Kind::date && b == Kind::timestamp) return b;
  if (a == Kind::binary || b == Kind::binary) return std::nullopt;
  if (a.is_text() || b.is_text()) return Kind::text;
  return std::nullopt;
}

// The type that a column takes in a reload, if it must keep its stored values. Those without a zone are taken
// to be in UTC, as they are by the migrations that give a column one.
inline Type type_for_both(Type stored, Type fed) {
  if (stored.is_moment() && fed == Kind::instant) return fed;
  return common_type(stored, fed).value_or(Kind::text);
}

// Whether a source that changes a column from one type to the other may have changed its values.
inline bool is_lossy(Type from, Type to) {
  // Fewer digits before the point change nothing: the source would have refused.
  if (is_exact_number(from) && is_exact_number(to)) return to.scale < from.scale;
  return common_type(from, to) != to;
}

}  // namespace weir
