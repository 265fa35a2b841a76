// The column types that plugin.h permits.
#pragma once

#include <weir/text.hpp>

#include <array>
#include <charconv>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  // The extended types.
  time_ns,
  timestamp_ns,
  instant_ns,
  interval,
  wide_decimal,
  list,
  structure,
  map,
};

inline constexpr int max_decimal_digits = 38;
inline constexpr int max_wide_digits = 76;
inline constexpr int max_nesting = 64;

struct Member;

struct Type {
  Kind kind = Kind::text;
  int precision = 0;
  int scale = 0;
  const std::vector<Member>* nested = nullptr;  // Never freed, so that a type is cheap to copy.

  constexpr Type() = default;
  constexpr Type(Kind of) : kind(of) {}  // NOLINT(google-explicit-constructor): a kind stands for its type
  static constexpr Type decimal(int precision, int scale) {
    Type type(precision > max_decimal_digits ? Kind::wide_decimal : Kind::decimal);
    type.precision = precision;
    type.scale = scale;
    return type;
  }
  static Type list(Type element);
  static Type structure(std::vector<Member> members);
  static Type map(Type key, Type value);
  bool operator==(const Type& other) const;

  // A list has one, and so has a map, which is a list of structs of a key and a value.
  std::span<const Member> members() const;
  Type element() const;
  // The same nesting, with other members.
  Type with_members(std::vector<Member> members) const;

  bool is_integer() const { return kind >= Kind::int8 && kind <= Kind::int64; }
  bool is_float() const { return kind == Kind::float32 || kind == Kind::float64; }
  bool is_text() const { return kind >= Kind::text && kind <= Kind::uuid; }
  bool is_bytes() const { return is_text() || kind == Kind::binary; }
  // A date or either kind of timestamp.
  bool is_moment() const { return kind == Kind::date || kind == Kind::timestamp || kind == Kind::instant; }
  bool is_decimal() const { return kind == Kind::decimal || kind == Kind::wide_decimal; }
  bool has_nanoseconds() const { return kind >= Kind::time_ns && kind <= Kind::instant_ns; }
  bool is_extended() const { return kind >= Kind::time_ns; }
  bool is_nested() const { return kind >= Kind::list; }
  bool has_offsets() const { return is_bytes() || kind == Kind::list || kind == Kind::map; }
};

struct Member {
  std::string name;
  Type type;

  bool operator==(const Member&) const = default;
};

inline std::span<const Member> Type::members() const {
  return nested != nullptr ? std::span(*nested) : std::span<const Member>();
}

inline Type Type::element() const { return members().front().type; }

inline bool Type::operator==(const Type& other) const {
  return kind == other.kind && precision == other.precision && scale == other.scale &&
         (nested == other.nested || std::ranges::equal(members(), other.members()));
}

namespace detail {

struct KindFacts {
  std::string_view name;
  std::string_view format;
  size_t width;  // In bytes; 0 for bits and for values of varying length.
};

inline constexpr std::array<KindFacts, 24> kind_facts{{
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
    {"time_ns", "ttn", 8},
    {"timestamp_ns", "tsn:", 8},
    {"timestamptz_ns", "tsn:UTC", 8},
    {"interval", "tin", 16},
    {"decimal", "d:", 32},
    {"list", "+l", 0},
    {"struct", "+s", 0},
    {"map", "+m", 0},
}};

inline const KindFacts& facts(Type type) { return kind_facts[static_cast<size_t>(type.kind)]; }

inline std::optional<Type> find_kind(std::string_view KindFacts::* member, std::string_view wanted) {
  for (size_t i = 0; i < kind_facts.size(); ++i) {
    const Type type = static_cast<Kind>(i);
    if (!type.is_decimal() && !type.is_nested() && kind_facts[i].*member == wanted) return type;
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
  if (precision < 1 || precision > max_wide_digits || scale < 0 || scale > precision) return std::nullopt;
  return Type::decimal(precision, scale);
}

inline std::string digits_of(Type type) {
  return std::to_string(type.precision) + "," + std::to_string(type.scale);
}

// At the commas that are in neither brackets nor quotes.
inline std::vector<std::string_view> split_members(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != 0 || c == '"' || c == '\'') {
      quote = quote == 0 ? c : (c == quote ? '\0' : quote);
      continue;
    }
    depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    if (c != ',' || depth != 0) continue;
    parts.push_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(trimmed(text.substr(start)));
  return parts;
}

// Removes a name, which may be in double quotes, from the start of `text`.
inline std::string take_name(std::string_view& text) {
  std::string name;
  bool is_quoted = false;
  for (; !text.empty() && (is_quoted || text[0] != ' '); text.remove_prefix(1)) {
    if (is_quoted && text.starts_with("\"\"")) {
      text.remove_prefix(1);
    } else if (text[0] == '"') {
      is_quoted = !is_quoted;
      continue;
    }
    name += text[0];
  }
  return name;
}

inline bool are_distinct(const std::vector<Member>& members) {
  std::vector<std::string_view> names;
  names.reserve(members.size());
  for (const Member& member : members) names.push_back(member.name);
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) == names.end();
}

}  // namespace detail

inline size_t byte_width(Type type) { return detail::facts(type).width; }

// As manifests and plans spell it.
inline std::string type_name(Type type) {
  std::string name(detail::facts(type).name);
  if (type.is_decimal()) return type.precision > 0 ? name + "(" + detail::digits_of(type) + ")" : name;
  if (!type.is_nested()) return name;
  const auto spelt = [&](const Member& member) {
    if (type.kind != Kind::structure) return type_name(member.type);
    const bool is_bare =
        !member.name.empty() &&
        member.name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
            std::string::npos;
    return (is_bare ? member.name : enclosed(member.name, '"')) + " " + type_name(member.type);
  };
  return name + "(" + join((type.kind == Kind::map ? type.element() : type).members(), ", ", spelt) + ")";
}

inline Type Type::with_members(std::vector<Member> members) const {  // NOLINT(*-value-param): it is moved.
  static std::mutex mutex;
  // Not destroyed at exit, while other threads may still hold types.
  static auto* const known = new std::map<std::string, std::vector<Member>>();
  Type type(Kind::structure);
  type.nested = &members;
  std::string name = type_name(type);
  const std::scoped_lock lock(mutex);
  type.kind = kind;
  type.nested = &known->try_emplace(std::move(name), std::move(members)).first->second;
  return type;
}

inline Type Type::list(Type element) { return Type(Kind::list).with_members({{"element", element}}); }
inline Type Type::structure(std::vector<Member> members) {
  return Type(Kind::structure).with_members(std::move(members));
}
inline Type Type::map(Type key, Type value) {
  return Type(Kind::map).with_members({{"entries", structure({{"key", key}, {"value", value}})}});
}

// The same nesting, with what `change` makes of each type in it that is not nested.
inline Type with_leaves(Type type, const std::function<Type(Type)>& change) {
  if (!type.is_nested()) return change(type);
  std::vector<Member> members;
  for (const Member& member : type.members())
    members.push_back({member.name, with_leaves(member.type, change)});
  return type.with_members(std::move(members));
}

inline bool has_leaf(Type type, const std::function<bool(Type)>& is_sought) {
  if (!type.is_nested()) return is_sought(type);
  return std::ranges::any_of(type.members(),
                             [&](const Member& one) { return has_leaf(one.type, is_sought); });
}

// Any other type stays as it is.
inline Type in_microseconds(Type type) {
  if (type == Kind::time_ns) return Kind::time;
  if (type == Kind::timestamp_ns) return Kind::timestamp;
  return type == Kind::instant_ns ? Kind::instant : type;
}

inline Type in_nanoseconds(Type type) {
  if (type == Kind::time) return Kind::time_ns;
  if (type == Kind::timestamp) return Kind::timestamp_ns;
  return type == Kind::instant ? Kind::instant_ns : type;
}

// What a plugin gets that does not declare WEIR_EXTENDED_TYPES.
inline Type plain_type(Type type) {
  if (type.is_nested()) return Kind::json;
  return type.is_extended() && !type.has_nanoseconds() ? Kind::text : in_microseconds(type);
}

using TypeFinder = std::function<std::optional<Type>(std::string_view)>;

// Reads the nesting of `list(T)`, `T[]`, `struct(a T)` and `map(K, V)`, and leaves the rest to `find_leaf`.
inline std::optional<Type> find_nested_type(std::string_view spelling, const TypeFinder& find_leaf,
                                            int depth = 0) {
  spelling = trimmed(spelling);
  if (depth > max_nesting) return std::nullopt;
  const auto inner = [&](std::string_view part) { return find_nested_type(part, find_leaf, depth + 1); };
  if (const size_t open = spelling.rfind('['); spelling.ends_with(']') && open != std::string_view::npos) {
    const auto element = inner(spelling.substr(0, open));
    return element ? std::optional(Type::list(*element)) : std::nullopt;
  }
  const size_t open = spelling.find('(');
  const std::string word = lower_case(spelling.substr(0, open));
  if (!spelling.ends_with(')') || (word != "list" && word != "struct" && word != "map"))
    return find_leaf(spelling);
  std::vector<Member> members;
  for (std::string_view part : detail::split_members(spelling.substr(open + 1, spelling.size() - open - 2))) {
    std::string name = word == "struct" ? detail::take_name(part) : "";
    const auto type = inner(part);
    if (!type) return std::nullopt;
    members.push_back({std::move(name), *type});
  }
  if (word == "struct")
    return detail::are_distinct(members) ? std::optional(Type::structure(members)) : std::nullopt;
  if (members.size() != (word == "map" ? 2U : 1U)) return std::nullopt;
  return word == "map" ? Type::map(members[0].type, members[1].type) : Type::list(members[0].type);
}

inline std::optional<Type> find_type(std::string_view spelling) {
  return find_nested_type(spelling, [](std::string_view leaf) -> std::optional<Type> {
    const std::string name = lower_case(leaf);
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
  });
}

inline Type parse_type(std::string_view spelling) {
  if (const auto type = find_type(spelling)) return *type;
  const auto name = [](const auto& facts) { return facts.name == "decimal" ? "decimal(P,S)" : facts.name; };
  throw config_error(
      shown(spelling) + " is not a type; use one of " +
      join(std::span(detail::kind_facts).first(static_cast<size_t>(Kind::wide_decimal)), ", ", name) +
      ", list(T), struct(name T, ...), map(K, V)");
}

// Without the formats of a nested type's members.
inline std::string arrow_format(Type type) {
  return std::string(detail::facts(type).format) + (type.is_decimal() ? detail::digits_of(type) : "") +
         (type.kind == Kind::wide_decimal ? ",256" : "");
}

// Of a type that is not nested.
inline std::optional<Type> find_arrow_format(std::string_view format) {
  if (!format.starts_with("d:")) return detail::find_kind(&detail::KindFacts::format, format);
  const bool is_wide = std::ranges::count(format, ',') == 2 && format.ends_with(",256");
  if (is_wide || format.ends_with(",128")) format.remove_suffix(4);
  const auto type = detail::decimal_from(format.substr(2));
  return type && (type->kind == Kind::wide_decimal) == is_wide ? type : std::nullopt;
}

// Whether the two differ at most in what their text stands for.
inline bool has_same_layout(Type a, Type b) {
  if (!a.is_nested()) return a == b || (a.is_text() && b.is_text());
  return a.kind == b.kind &&
         std::ranges::equal(a.members(), b.members(), [](const Member& x, const Member& y) {
           return x.name == y.name && has_same_layout(x.type, y.type);
         });
}

}  // namespace weir
