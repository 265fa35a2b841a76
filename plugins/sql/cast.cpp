// The step `cast`. SQL's casts round and cut; this one goes through the text forms, so a value is exact or
// bad.
#include "plugins/lib/columns/number_text.hpp"
#include "plugins/sql/step.hpp"

namespace weir::sql {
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

std::string without_zone(const Array& values, size_t row) {
  return format_timestamp(values.value<int64_t>(row), false);
}

std::string without_midnight(const Array& values, size_t row) {
  const std::string text = without_blanks(values, row);
  const auto time = parse_timestamp(text, values.type() == Kind::instant);
  return time && !time->cut && time->value % micros_per_day == 0 ? format_date(time->value / micros_per_day)
                                                                 : text;
}

std::string as_double(const Array& values, size_t row) {
  return format_float<double>(values.value<float>(row));
}

Spell speller(Type from, Type to) {
  if (from == Kind::binary && to.is_text()) return as_bytes;
  if (from.is_text() && to == Kind::binary) return as_hex;
  if (to.is_bytes()) return as_is;
  if (from == Kind::boolean) return as_digit;
  if (to.is_integer()) return as_whole_number;
  if (from == Kind::float32 && to == Kind::float64) return as_double;
  if (from == Kind::instant && to == Kind::timestamp) return without_zone;
  return to == Kind::date ? without_midnight : without_blanks;
}

bool is_number(Type type) { return type.kind <= Kind::decimal; }

bool can_cast(Type from, Type to) {
  return from == to || from.is_text() || to == Kind::text ||
         (is_number(from) && (is_number(to) || to == Kind::json)) || (from.is_moment() && to.is_moment());
}

bool loses_digits(const std::string& text, Type to) {
  return to == Kind::float32 ? !survives_as<float>(text) : !survives_as<double>(text);
}

Expression::Result convert(const Array& values, Type to) {
  Expression::Result result;
  const Spell spell = speller(values.type(), to);
  ColumnBuilder column(to);
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.is_null(row)) {
      column.append_null();
      continue;
    }
    const std::string text = spell(values, row);
    const bool fits = column.append_parsed(text) == Parsed::exact &&
                      (to != Kind::json || Json::accept(text)) && (!to.is_float() || !loses_digits(text, to));
    if (!fits) result.failures[row] = column.misfit(text);
  }
  result.values = column.finish();
  return result;
}

}  // namespace

std::unique_ptr<Step> cast_step(Binding& binding, const std::string& name, Type type) {
  Column column = column_for("", binding.schema, name);
  if (!can_cast(column.type, type)) {
    throw config_error("column " + shown(column.name) + " cannot be cast from " + type_name(column.type) +
                       " to " + type_name(type) + "; compute it with 'add'");
  }
  const bool same = std::exchange(column.type, type) == type;
  column.metadata.erase(WEIR_META_GUESSED);
  return derive(binding, column, {column.name}, [type, same](const Batch& inputs) {
    return same ? Expression::Result{inputs[0], {}} : convert(inputs[0], type);
  });
}

}  // namespace weir::sql
