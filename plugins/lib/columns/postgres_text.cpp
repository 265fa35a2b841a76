#include "plugins/lib/columns/postgres_text.hpp"

#include <bit>

#include "plugins/lib/columns/number_text.hpp"

namespace weir {
namespace {

bool skip(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

bool take_element(std::string_view& text, ColumnBuilder& into) {
  if (!skip(text, '"')) {
    const std::string_view bare = text.substr(0, text.find_first_of("{,}"));
    text.remove_prefix(bare.size());
    bare == "NULL" ? into.append_null() : into.append_bytes(bare);
    return !bare.empty();
  }
  std::string element;
  for (; !text.empty() && text[0] != '"'; text.remove_prefix(1)) {
    if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
    element += text[0];
  }
  into.append_bytes(element);
  return skip(text, '"');
}

bool take_array(std::string_view& text, ColumnBuilder& into) {
  if (into.type().kind != Kind::list || !skip(text, '{')) return false;
  ColumnBuilder& elements = into.child(0);
  for (bool more = !text.starts_with('}'); more; more = skip(text, ',')) {
    if (!(elements.type().is_nested() ? take_array(text, elements) : take_element(text, elements)))
      return false;
  }
  into.end_nested();
  return skip(text, '}');
}

template <class Float, class... Precision>
std::string float_text(Float value, std::chars_format format, Precision... precision) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value, format, precision...).ptr};
}

int exponent_of(std::string_view scientific) {
  return parse_number<int>(scientific.substr(scientific.find('e') + 1)).value_or(0);
}

// Whether a whole number lies just between two floats. PostgreSQL never prints such a one.
template <class Float>
bool is_halfway(std::string_view scientific) {
  const std::string digits = significant_digits(scientific);
  const int zeros = exponent_of(scientific) + 1 - static_cast<int>(digits.size());
  if (digits.empty() || zeros < 0 || zeros > 23) return false;
  auto odd = parse_number<uint64_t>(digits).value_or(1);
  const Int128 number =
      (odd >> static_cast<unsigned>(std::countr_zero(odd))) * (power_of_ten(zeros) >> zeros);
  return number >> std::numeric_limits<Float>::digits == 1;
}

template <class Float>
std::string printed_float(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text = float_text(value, std::chars_format::scientific);
  const int exponent = exponent_of(text);
  if (exponent >= -4 && exponent < std::numeric_limits<Float>::digits10)
    return float_text(value, std::chars_format::fixed);
  for (auto places = static_cast<int>(significant_digits(text).size());
       is_halfway<Float>(text) || parse_number<Float>(text) != value; ++places)
    text = float_text(value, std::chars_format::scientific, places);
  return text;
}

std::string printed_time(const Array& values, size_t row) {
  std::string text = values.text(row);
  if (text.ends_with("infinity")) return text;
  const bool has_zone = values.type() == Kind::instant;
  if (has_zone) text.resize(text.size() - std::strlen("+00:00"));
  if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
  if (has_zone) text += "+00";
  const size_t hyphen = text.find('-', 1);
  const int64_t year =
      values.type() == Kind::time ? 1 : parse_number<int64_t>(text.substr(0, hyphen)).value_or(1);
  return year > 0 ? text : detail::padded(1 - year, 4) + text.substr(hyphen) + " BC";
}

std::string as_element(const std::string& text) {
  if (!text.empty() && lower_case(text) != "null" &&
      text.find_first_of("{},\"\\ \t\n\r\v\f") == std::string::npos)
    return text;
  std::string quoted = "\"";
  for (const char c : text) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return quoted + '"';
}

std::optional<std::string> jsonb_string(const std::string& text) {
  return text.find('\0') == std::string::npos ? std::optional(json_quoted(text)) : std::nullopt;
}

std::optional<std::string> jsonb_scalar(const Array& values, size_t row) {
  const Type type = values.type();
  std::string text = values.text(row);
  if (type.is_integer() || type.is_decimal() || type == Kind::boolean) return text;
  // Its numbers have neither an exponent nor a negative zero.
  if (type.is_float() && is_digit(text.back()) && text != "-0")
    return float_text(parse_number<double>(text).value_or(0), std::chars_format::fixed);
  return jsonb_string(text);
}

std::optional<std::string> jsonb_object(const Array& values, size_t row) {
  std::map<std::pair<size_t, std::string>, std::string> members;  // The shorter keys come first.
  const auto add = [&](const std::string& key, const Array& from, size_t at) {
    const auto name = jsonb_string(key);
    const auto value = jsonb_text(from, at);
    return name && value && members.try_emplace({key.size(), key}, *name + ": " + *value).second;
  };
  const bool is_map = values.type().kind == Kind::map;
  for (size_t i = 0; !is_map && i < values.children().size(); ++i) {
    if (!add(values.type().members()[i].name, values.children()[i], values.child_row(row)))
      return std::nullopt;
  }
  const Array& entries = values.children().front();
  for (size_t at = values.child_row(row); is_map && at < values.child_row(row + 1); ++at) {
    if (!add(entries.children()[0].text(entries.child_row(at)), entries.children()[1], entries.child_row(at)))
      return std::nullopt;
  }
  return "{" + join(members, ", ", [](const auto& member) { return member.second; }) + "}";
}

std::optional<int> length_in(const std::string& type) {
  constexpr std::string_view varchar = "character varying";
  if (type == varchar) return std::numeric_limits<int>::max();
  return type.starts_with(varchar) && type.ends_with(')')
             ? parse_number<int>(type.substr(varchar.size() + 1, type.size() - varchar.size() - 2))
             : std::nullopt;
}

}  // namespace

bool is_longer_varchar(const std::string& from, const std::string& to) {
  return length_in(from) && length_in(to) >= length_in(from);
}

bool append_postgres_array(std::string_view text, ColumnBuilder& into) {
  const size_t rows = into.size();
  if (take_array(text, into) && text.empty()) return true;
  into.cut_to(rows);
  into.append_null();
  return false;
}

std::string postgres_text(const Array& values, size_t row) {
  switch (values.type().kind) {
    case Kind::boolean: return values.boolean(row) ? "t" : "f";
    case Kind::float32: return printed_float(values.value<float>(row));
    case Kind::float64: return printed_float(values.value<double>(row));
    case Kind::binary: return "\\x" + values.text(row);
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::instant: return printed_time(values, row);
    case Kind::list: break;
    default: return values.text(row);
  }
  const Array& elements = values.children().front();
  std::string text = "{";
  for (size_t at = values.child_row(row); at < values.child_row(row + 1); ++at)
    text += (text.size() > 1 ? "," : "") +
            (elements.is_null(at) ? "NULL" : as_element(postgres_text(elements, at)));
  return text + "}";
}

std::optional<std::string> jsonb_text(const Array& values, size_t row) {
  if (values.is_null(row)) return "null";
  if (!values.type().is_nested()) return jsonb_scalar(values, row);
  if (values.type().kind != Kind::list) return jsonb_object(values, row);
  std::vector<std::string> elements;
  for (size_t at = values.child_row(row); at < values.child_row(row + 1); ++at) {
    auto element = jsonb_text(values.children().front(), at);
    if (!element) return std::nullopt;
    elements.push_back(std::move(*element));
  }
  return "[" + join(elements) + "]";
}

}  // namespace weir
