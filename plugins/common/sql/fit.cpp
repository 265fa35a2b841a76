#include "plugins/common/sql/fit.hpp"

#include <format>
#include <weir/rejection.hpp>

namespace weir::sql {
namespace {

struct Misfit {
  size_t row;
  std::string reason;
};

template <class Predicate>
std::optional<Misfit> first_where(const Array& values, const Predicate& is_bad, const std::string& reason) {
  for (size_t row = 0; row < values.size(); ++row) {
    if (!values.is_null(row) && is_bad(row)) return Misfit{row, shown(values.text(row)) + " " + reason};
  }
  return std::nullopt;
}

std::optional<Misfit> find_in_bytes(const Dialect& dialect, const Array& values, const std::string& native) {
  const bool text = values.type().is_text();
  // The number in `varchar(9)[]` or `interval(3)` is not the length of the text that stands for the value.
  const auto is = [&](const char* word) { return lower_case(native).find(word) != std::string::npos; };
  const bool has_length =
      !native.ends_with(']') && (is("char") || is("binary") || is("text") || is("string"));
  if (const int64_t most = size_in(native).value_or(0); has_length && most > 0) {
    const auto is_long = [&](size_t row) {
      const auto bytes = values.bytes(row);
      const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; };
      return std::ssize(bytes) > most && (!text || std::ranges::count_if(bytes, starts_character) > most);
    };
    if (auto found = first_where(values, is_long,
                                 "is too long for the type " + native + "; widen the column in the target"))
      return found;
  }
  if (!text || !dialect.refuses("nul")) return std::nullopt;
  return first_where(
      values, [&](size_t row) { return values.bytes(row).find('\0') != std::string_view::npos; },
      "holds a NUL, which the database cannot store in text; replace it in a transform");
}

std::optional<Misfit> find_in_floats(const Dialect& dialect, const Array& values) {
  const bool no_nan = dialect.refuses("nan");
  const bool no_infinity = dialect.refuses("infinity");
  if (!no_nan && !no_infinity) return std::nullopt;
  const auto is_refused = [&](size_t row) {
    const double number =
        values.type() == Kind::float32 ? values.value<float>(row) : values.value<double>(row);
    return (no_nan && std::isnan(number)) || (no_infinity && std::isinf(number));
  };
  return first_where(values, is_refused, "cannot be stored in this database; replace it in a transform");
}

std::optional<Misfit> find_in_times(const Array& values, const std::string& native) {
  const int64_t digits = size_in(native).value_or(6);
  if (digits >= 6) return std::nullopt;
  const auto unit = static_cast<int64_t>(power_of_ten(static_cast<int>(6 - digits)));
  const auto is_finer = [&](size_t row) {
    const auto micros = values.value<int64_t>(row);
    return micros % unit != 0 && std::abs(micros) != infinite_timestamp;
  };
  return first_where(values, is_finer,
                     "has more digits than the type " + native + "; widen the column in the target");
}

}  // namespace

void check_fit(const Dialect& dialect, const Schema& stored, const Schema& columns, const Batch& batch) {
  for (size_t i = 0; i < columns.size(); ++i) {
    const Type type = columns[i].type;
    const std::string native = stored.named(columns[i].name).meta(WEIR_META_NATIVE);
    std::optional<Misfit> found;
    if (type.is_bytes()) found = find_in_bytes(dialect, batch[i], native);
    if (type.is_float()) found = find_in_floats(dialect, batch[i]);
    if (type == Kind::time || type == Kind::timestamp || type == Kind::instant)
      found = find_in_times(batch[i], native);
    if (found)
      throw data_error(found->reason).at(reject_row(columns, batch, found->row, columns[i].name, "").place);
  }
}

}  // namespace weir::sql
