// Which type holds every value of two others.
#pragma once

#include <weir/schema.hpp>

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

// The same, with a wide decimal between the two.
inline Type any_decimal_or_text(int whole, int scale) {
  return whole + scale <= max_wide_digits ? Type::decimal(std::max(1, whole + scale), scale)
                                          : Type(Kind::text);
}

// A plain type, for those who read a type's name from a system that has no use for the others.
inline std::optional<Type> find_plain_type(std::string_view spelling) {
  const auto type = find_type(spelling);
  return type && !type->is_extended() ? type : std::nullopt;
}

inline std::optional<Type> common_type(Type a, Type b);

// A struct has the members of both.
inline Type common_nested_type(Type a, Type b) {
  if (a.kind != b.kind) return Kind::json;
  std::vector<Member> members(a.members().begin(), a.members().end());
  for (const Member& member : b.members()) {
    const auto same = std::ranges::find(members, member.name, &Member::name);
    if (same == members.end()) {
      members.push_back(member);
      continue;
    }
    const auto both = common_type(same->type, member.type);
    if (!both || (!both->is_nested() && (same->type.is_nested() || member.type.is_nested())))
      return Kind::json;
    same->type = *both;
  }
  return a.with_members(std::move(members));
}

inline std::optional<Type> common_type(Type a, Type b) {
  if (a == b) return a;
  if (a.is_nested() && b.is_nested()) return common_nested_type(a, b);
  if (b.kind < a.kind) std::swap(a, b);
  if (a == Kind::json && b.is_nested()) return a;
  if (b.has_nanoseconds() && !a.is_bytes()) {
    const auto micros = common_type(in_microseconds(a), in_microseconds(b));
    return micros ? std::optional(in_nanoseconds(*micros)) : std::nullopt;
  }
  if (b.kind == Kind::wide_decimal && (a.is_integer() || a.is_decimal()))
    return any_decimal_or_text(std::max(whole_digits(a), whole_digits(b)), std::max(a.scale, b.scale));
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

// The type of a column that has WEIR_META_FITTED: its stored values need fewer whole digits than their type has.
// Nothing if they are no numbers of the same nesting.
inline std::optional<Type> refitted_type(Type stored, const Column& fed) {
  if (!fed.metadata.contains(WEIR_META_FITTED)) return std::nullopt;
  Type number = fed.type;
  for (; stored.kind == Kind::list && number.kind == Kind::list; stored = stored.element())
    number = number.element();
  if (!number.is_decimal() || !(stored.is_decimal() || stored.is_integer())) return std::nullopt;
  return with_leaves(fed.type, [&](Type) {
    return Type::decimal(std::max(stored.precision, number.precision), std::max(stored.scale, number.scale));
  });
}

// Whether a source that changes a column from one type to the other may have changed its values.
inline bool is_lossy(Type from, Type to) {
  // Fewer digits before the point change nothing: the source would have refused.
  if (is_exact_number(from) && is_exact_number(to)) return to.scale < from.scale;
  // The order of a struct's members means nothing.
  if (from.is_nested() && to.is_nested()) return !common_nested_type(from, to).is_nested();
  return common_type(from, to) != to;
}

}  // namespace weir
