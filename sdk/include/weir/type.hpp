// The column types that plugin.h permits.
#pragma once

#include <weir/text.hpp>

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

enum class Kind : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  decimal,
  text,
  json,
  uuid,
  binary,
  date,
  time,
  timestamp,
  instant,
};

inline constexpr int max_decimal_digits = 38;

struct Type {
  Kind kind = Kind::text;
  int precision = 0;
  int scale = 0;

  constexpr Type() = default;
  constexpr Type(Kind of) : kind(of) {}  // NOLINT(google-explicit-constructor): a kind stands for its type
  static constexpr Type decimal(int precision, int scale) {
    Type type(Kind::decimal);
    type.precision = precision;
    type.scale = scale;
    return type;
  }
  bool operator==(const Type&) const = default;

  bool is_integer() const { return kind >= Kind::int8 && kind <= Kind::int64; }
  bool is_float() const { return kind == Kind::float32 || kind == Kind::float64; }
  bool is_text() const { return kind >= Kind::text && kind <= Kind::uuid; }
  bool is_bytes() const { return is_text() || kind == Kind::binary; }
  // A date or either kind of timestamp.
  bool is_moment() const { return kind == Kind::date || kind == Kind::timestamp || kind == Kind::instant; }
};

namespace detail {

struct KindFacts {
  std::string_view name;
  std::string_view format;
  size_t width;  // In bytes; 0 for bits and for values of varying length.
};

inline constexpr std::array<KindFacts, 16> kind_facts{{
    {"boolean", "b", 0},
    {"tinyint", "c", 1},
    {"smallint", "s", 2},
    {"integer", "i", 4},
    {"bigint", "l", 8},
    {"float", "f", 4},
    {"double", "g", 8},
    {"decimal", "d:", 16},
    {"text", "u", 0},
    {"json", "u", 0},
    {"uuid", "u", 0},
    {"binary", "z", 0},
    {"date", "tdD", 4},
    {"time", "ttu", 8},
    {"timestamp", "tsu:", 8},
    {"timestamptz", "tsu:UTC", 8},
}};

inline const KindFacts& facts(Type type) { return kind_facts[static_cast<size_t>(type.kind)]; }

inline std::optional<Type> find_kind(std::string_view KindFacts::* member, std::string_view wanted) {
  for (size_t i = 0; i < kind_facts.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    if (kind != Kind::decimal && kind_facts[i].*member == wanted) return Type(kind);
  }
  return std::nullopt;
}

// From "P,S" or "P".
inline std::optional<Type> decimal_from(std::string_view digits) {
  const auto number = [](std::string_view text) {
    int value = -1;
    text = trimmed(text);
    const auto* end = std::to_address(text.end());
    return std::from_chars(std::to_address(text.begin()), end, value).ptr == end ? value : -1;
  };
  const auto comma = digits.find(',');
  const int precision = number(digits.substr(0, comma));
  const int scale = comma == std::string_view::npos ? 0 : number(digits.substr(comma + 1));
  if (precision < 1 || precision > max_decimal_digits || scale < 0 || scale > precision) return std::nullopt;
  return Type::decimal(precision, scale);
}

inline std::string digits_of(Type type) {
  return std::to_string(type.precision) + "," + std::to_string(type.scale);
}

}  // namespace detail

inline size_t byte_width(Type type) { return detail::facts(type).width; }

// As manifests and plans spell it.
inline std::string type_name(Type type) {
  if (type.kind == Kind::decimal) return "decimal(" + detail::digits_of(type) + ")";
  return std::string(detail::facts(type).name);
}

inline std::optional<Type> find_type(std::string_view spelling) {
  const std::string name = lower_case(trimmed(spelling));
  for (const std::string_view start : {"decimal(", "numeric("}) {
    if (name.starts_with(start) && name.ends_with(')')) {
      return detail::decimal_from(
          std::string_view(name).substr(start.size(), name.size() - start.size() - 1));
    }
  }
  if (name == "varchar" || name == "string") return Kind::text;
  if (name == "int") return Kind::int32;
  if (name == "bool") return Kind::boolean;
  if (name == "blob") return Kind::binary;
  return detail::find_kind(&detail::KindFacts::name, name);
}

inline Type parse_type(std::string_view spelling) {
  if (const auto type = find_type(spelling)) return *type;
  const auto name = [](const auto& facts) { return facts.name == "decimal" ? "decimal(P,S)" : facts.name; };
  throw config_error(shown(spelling) + " is not a type; use one of " + join(detail::kind_facts, ", ", name));
}

inline std::string arrow_format(Type type) {
  return std::string(detail::facts(type).format) +
         (type.kind == Kind::decimal ? detail::digits_of(type) : "");
}

inline std::optional<Type> find_arrow_format(std::string_view format) {
  if (!format.starts_with("d:")) return detail::find_kind(&detail::KindFacts::format, format);
  if (format.ends_with(",128")) format.remove_suffix(4);
  return detail::decimal_from(format.substr(2));
}

}  // namespace weir
