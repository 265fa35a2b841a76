#include "plugins/lib/columns/conversion.hpp"

#include <weir/rejection.hpp>

#include <ranges>

#include "plugins/lib/columns/number_text.hpp"
#include "plugins/lib/columns/postgres_text.hpp"

namespace weir {
namespace {

// A value's text, spelt so that `to` can read it if it holds the value.
using Spell = std::string (*)(const Array& values, size_t row);

std::string as_is(const Array& values, size_t row) { return values.text(row); }
std::string as_bytes(const Array& values, size_t row) { return std::string(values.bytes(row)); }
std::string as_hex(const Array& values, size_t row) { return to_hex(values.bytes(row)); }
std::string without_blanks(const Array& values, size_t row) { return std::string(trimmed(values.text(row))); }
std::string as_digit(const Array& values, size_t row) { return values.boolean(row) ? "1" : "0"; }

std::string as_whole_number(const Array& values, size_t row) {
  const std::string text = without_blanks(values, row);
  const auto whole = parse_decimal(text, Type::decimal(max_decimal_digits, 0));
  return whole ? format_decimal(*whole, 0) : text;
}

std::string without_midnight(const Array& values, size_t row) {
  const std::string text = without_blanks(values, row);
  const auto time = parse_timestamp(text, in_microseconds(values.type()) == Kind::instant);
  return time && !time->cut && time->value % micros_per_day == 0 ? format_date(time->value / micros_per_day)
                                                                 : text;
}

std::string as_double(const Array& values, size_t row) {
  return format_float<double>(values.value<float>(row));
}

std::string from_bytea(const Array& values, size_t row) {
  return std::string(values.bytes(row).substr(std::min<size_t>(2, values.bytes(row).size())));
}

// As in a\x00b.
std::string from_duckdb_blob(const Array& values, size_t row) {
  std::string digits;
  for (std::string_view rest = values.bytes(row); !rest.empty();) {
    const bool is_escape = rest.starts_with("\\x") && rest.size() >= 4;
    digits += is_escape ? std::string(rest.substr(2, 2)) : to_hex(rest.substr(0, 1));
    rest.remove_prefix(is_escape ? 4 : 1);
  }
  return digits;
}

bool is_number(Type type) { return type.kind <= Kind::decimal || type.is_decimal(); }
bool has_seconds(Type type) { return in_nanoseconds(type).has_nanoseconds(); }

bool loses_digits(const std::string& text, Type to) {
  return to == Kind::float32 ? !survives_as<float>(text) : !survives_as<double>(text);
}

// A column with what `append` adds for each row that is not NULL. It gives the reason if the row fails.
template <class Append>
Converted each_value(const Array& values, Type to, const Append& append) {
  Converted result;
  ColumnBuilder column(to);
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.is_null(row)) {
      column.append_null();
    } else if (std::string reason = append(row, column); !reason.empty()) {
      column.cut_to(row);
      column.append_null();
      result.failures[row] = std::move(reason);
    }
  }
  result.values = column.finish();
  return result;
}

Converted after(Converted first, Converted second) {
  first.failures.merge(second.failures);
  return {std::move(second.values), std::move(first.failures)};
}

class Converter {
 public:
  Converter(const Column& from, const Column& to, Leeway leeway)
      : system_(from.meta(WEIR_META_SYSTEM)),
        holds_other_type_(from.metadata.contains(WEIR_META_HOLDS)),
        native_(to.meta(WEIR_META_NATIVE)),
        digits_(parse_object(to.meta(WEIR_META_LIMITS)).value("digits", 9)),
        is_key_(from.key > 0),
        leeway_(leeway) {}

  Converted operator()(const Array& values, Type to) const {
    const Type from = values.type();
    const auto is_rounded = [&](Type leaf) {
      return digits_ < (leaf.is_extended() ? 9 : 6) && (has_seconds(leaf) || leaf == Kind::interval);
    };
    if (from == to && !has_leaf(to, is_rounded)) return {values, {}};
    if (from.is_nested() && from.kind == to.kind) return of_members(compacted(values), to);
    if (from == Kind::interval && to == from) return of_intervals(values);
    if (has_seconds(from) && has_seconds(to)) return of_times(values, to);
    if (!from.is_text() || !has_seconds(to) || leeway_.times == WEIR_ROUND_NEVER)
      return through_text(values, to);
    return each_value(values, to, [&](size_t row, ColumnBuilder& into) {
      const auto text = trimmed(values.bytes(row));
      const Parsed parsed = into.append_parsed(text);
      if (parsed == Parsed::bad || (parsed == Parsed::cut && is_key_)) return into.misfit(text);
      if (parsed == Parsed::cut && leeway_.times == WEIR_ROUND_NEAREST) into.round_as(text);
      return std::string();
    });
  }

 private:
  Converted of_members(const Array& values, Type to) const {
    Converted result;
    std::vector<Array> children;
    const auto given = values.type().members();
    const auto starts = std::views::iota(size_t{0}, values.size()) |
                        std::views::transform([&](size_t row) { return values.child_row(row); });
    for (const Member& member : to.members()) {
      const auto found = std::ranges::find(given, member.name, &Member::name);
      if (found == given.end()) {
        children.push_back(repeated(member.type, std::nullopt, values.size()));
        continue;
      }
      Converted inner = (*this)(values.children()[static_cast<size_t>(found - given.begin())], member.type);
      for (auto& [at, reason] : inner.failures)
        result.failures.try_emplace(
            static_cast<size_t>(std::ranges::upper_bound(starts, at) - starts.begin()) - 1,
            std::move(reason));
      children.push_back(std::move(inner.values));
    }
    result.values = values.with_children(to, std::move(children));
    if (result.failures.empty()) return result;
    return each_value(result.values, to, [&](size_t row, ColumnBuilder& into) {
      into.append_from(result.values, row);
      return result.failures.contains(row) ? result.failures.at(row) : "";
    });
  }

  // Nothing unless it may be rounded, or need not be.
  std::optional<Int128> rounded(Int128 nanos, int digits, bool stays_in_day) const {
    const Int128 unit = power_of_ten(9 - std::clamp(digits, 0, 9));
    const Int128 rest = ((nanos % unit) + unit) % unit;
    if (rest == 0) return nanos;
    if (leeway_.times == WEIR_ROUND_NEVER || is_key_) return std::nullopt;
    const bool goes_up = leeway_.times == WEIR_ROUND_NEAREST && rest * 2 >= unit &&
                         !(stays_in_day && nanos - rest + unit >= Int128{micros_per_day} * 1000);
    return nanos - rest + (goes_up ? unit : 0);
  }

  std::string too_fine(const std::string& text, Type to) const {
    return too_many_digits(text, "the type " + (native_.empty() ? type_name(to) : native_), is_key_);
  }

  Converted of_times(const Array& values, Type to) const {
    const int from_unit = values.type().has_nanoseconds() ? 1 : 1000;
    const int to_unit = to.has_nanoseconds() ? 1 : 1000;
    return each_value(values, to, [&](size_t row, ColumnBuilder& into) {
      const auto value = values.value<int64_t>(row);
      if (value == infinite_timestamp || value == -infinite_timestamp) {
        into.append_value(value);
        return std::string();
      }
      const auto nanos = rounded(Int128{value} * from_unit, std::min(digits_, to_unit == 1 ? 9 : 6),
                                 in_microseconds(to) == Kind::time);
      if (!nanos) return too_fine(values.text(row), to);
      const Int128 result = *nanos / to_unit;
      if (result >= infinite_timestamp || result <= -infinite_timestamp) return into.misfit(values.text(row));
      into.append_value(static_cast<int64_t>(result));
      return std::string();
    });
  }

  Converted of_intervals(const Array& values) const {
    return each_value(values, Kind::interval, [&](size_t row, ColumnBuilder& into) {
      auto interval = values.value<Interval>(row);
      const auto nanos = rounded(interval.nanos, digits_, false);
      if (!nanos) return too_fine(values.text(row), Kind::interval);
      interval.nanos = static_cast<int64_t>(*nanos);
      into.append_value(interval);
      return std::string();
    });
  }

  Spell speller(Type from, Type to) const {
    if (from == Kind::binary && to.is_text()) return as_bytes;
    if (from.is_text() && to == Kind::binary) {
      if (!holds_other_type_) return as_hex;
      if (system_ == postgres_system) return from_bytea;
      return system_ == duckdb_system ? from_duckdb_blob : as_is;
    }
    if (to.is_bytes()) return as_is;
    if (from == Kind::boolean) return as_digit;
    if (to.is_integer()) return as_whole_number;
    if (from == Kind::float32 && to == Kind::float64) return as_double;
    return to == Kind::date ? without_midnight : without_blanks;
  }

  Converted through_text(const Array& values, Type to) const {
    if (values.type().is_text() && to == Kind::text) return {values.as(to), {}};
    const Spell spell = speller(values.type(), to);
    const bool checks_floats = to.is_float() && !leeway_.rounds_to_floats;
    const bool checks_json = to == Kind::json && !values.type().is_nested();
    return each_value(values, to, [&](size_t row, ColumnBuilder& into) {
      const std::string text = spell(values, row);
      const Parsed parsed = into.append_parsed(text);
      if (parsed == Parsed::cut) return too_fine(text, to);
      const bool fits = parsed == Parsed::exact && (!checks_json || Json::accept(text)) &&
                        (!checks_floats || !loses_digits(text, to));
      return fits ? "" : into.misfit(text);
    });
  }

  std::string system_;
  bool holds_other_type_;
  std::string native_;
  int digits_;  // Of a second.
  bool is_key_;
  Leeway leeway_;
};

Converted printed_for_postgres(const Array& values, Type to) {
  return each_value(values, to, [&](size_t row, ColumnBuilder& into) -> std::string {
    const auto text = to == Kind::json ? jsonb_text(values, row) : postgres_text(values, row);
    if (!text) return shown(values.text(row)) + " holds a NUL, or one key twice, which jsonb cannot store";
    into.append_bytes(*text);
    return "";
  });
}

}  // namespace

bool can_convert(Type from, Type to) {
  if (from == to || from.is_text() || to == Kind::text) return true;
  if (from.is_nested() && from.kind == to.kind) {
    return std::ranges::all_of(from.members(), [&](const Member& member) {
      const auto found = std::ranges::find(to.members(), member.name, &Member::name);
      return found != to.members().end() && can_convert(member.type, found->type);
    });
  }
  if (to == Kind::json) return is_number(from) || from.is_nested();
  return (is_number(from) && is_number(to)) || in_microseconds(from) == in_microseconds(to) ||
         (in_microseconds(from).is_moment() && in_microseconds(to).is_moment());
}

Converted taken_apart(const Array& values, const Column& from, Type shape) {
  if (!shape.is_nested()) return {values, {}};
  const bool is_array = from.meta(WEIR_META_SYSTEM) == postgres_system &&
                        held_type(from).value_or(from.type).kind == Kind::list;
  const Type parts =
      with_leaves(shape, [&](Type leaf) { return leaf == Kind::json && !is_array ? leaf : Kind::text; });
  return each_value(values, parts, [&](size_t row, ColumnBuilder& into) {
    const auto text = values.bytes(row);
    const bool fits =
        is_array ? append_postgres_array(text, into) : into.append_parsed(text) == Parsed::exact;
    return fits ? "" : shown(text) + " does not fit the type " + type_name(shape);
  });
}

Converted converted(const Array& values, const Column& from, const Column& to, Leeway leeway) {
  const auto held = held_type(from);
  const Type own = held.value_or(values.type());
  const bool prints = to.type.is_text() && to.meta(WEIR_META_SYSTEM) == postgres_system &&
                      own.is_extended() && !needs_fitting(own) &&
                      from.meta(WEIR_META_SYSTEM) != postgres_system &&
                      (to.type == Kind::json || to.metadata.contains(WEIR_META_HOLDS));
  // What DuckDB spelt becomes the text form of the same value.
  const bool respells =
      from.metadata.contains(converted_mark) && is_spelt_by_duckdb(from) && to.type.is_text() && !prints;
  Type type = respells ? own : to.type;
  if (prints) type = to.type == Kind::json ? own : with_leaves(own, in_microseconds);
  if (!can_convert(values.type(), type)) {
    throw config_error("column " + shown(to.name) + " cannot be converted from " + type_name(values.type()) +
                       " to " + type_name(type));
  }
  Column spelt = from;
  Converted result{values, {}};
  if (values.type().is_text() && type.is_nested()) {
    result = taken_apart(values, from, type);
    spelt.metadata[WEIR_META_HOLDS] = type_name(type);
    // A float's digits are those that its system prints.
    leeway.rounds_to_floats = true;
  }
  result = after(result, Converter(spelt, to, leeway)(result.values, type));
  if (respells) result.values = as_text(result.values).as(to.type);
  return prints ? after(result, printed_for_postgres(result.values, to.type)) : result;
}

Array converted_whole(const Array& values, const Column& from, const Column& to, Leeway leeway) {
  Converted result = converted(values, from, to, leeway);
  if (!result.failures.empty())
    throw data_error(result.failures.begin()->second).at("column " + shown(to.name));
  return std::move(result.values);
}

Array without_last_zeros(const Array& numbers) {
  return each_value(numbers, Kind::text,
                    [&](size_t row, ColumnBuilder& into) {
                      std::string_view number = numbers.bytes(row);
                      if (Digits::of(number).value_or(Digits()).scale > 0) {
                        number = number.substr(0, number.find_last_not_of('0') + 1);
                        if (number.ends_with('.')) number.remove_suffix(1);
                      }
                      into.append_bytes(number);
                      return std::string();
                    })
      .values;
}

Array as_text(const Array& values) {
  return each_value(values, Kind::text,
                    [&](size_t row, ColumnBuilder& into) {
                      into.append_bytes(values.text(row));
                      return std::string();
                    })
      .values;
}

Array from_text(const Array& texts, Type type) {
  ColumnBuilder values(type);
  for (size_t row = 0; row < texts.size(); ++row)
    texts.is_null(row) ? values.append_null() : values.append_text(texts.bytes(row));
  return values.finish();
}

Schema with_text_forms(Schema columns) {
  for (Column& column : columns) {
    if (column.type.is_extended()) column.type = Kind::text;
  }
  return columns;
}

Array compacted(const Array& values) {
  ColumnBuilder copy(values.type());
  for (size_t row = 0; row < values.size(); ++row) copy.append_from(values, row);
  return copy.finish();
}

}  // namespace weir
