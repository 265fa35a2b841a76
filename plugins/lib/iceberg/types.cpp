#include "plugins/lib/iceberg/types.hpp"

#include <format>

#include "plugins/lib/columns/widening.hpp"

namespace weir::iceberg {
namespace {

using files::Bound;

using Named = std::pair<Kind, std::string_view>;
constexpr std::initializer_list<Named> names{
    {Kind::boolean, "boolean"}, {Kind::int32, "int"},           {Kind::int64, "long"},
    {Kind::float32, "float"},   {Kind::float64, "double"},      {Kind::text, "string"},
    {Kind::uuid, "uuid"},       {Kind::binary, "binary"},       {Kind::date, "date"},
    {Kind::time, "time"},       {Kind::timestamp, "timestamp"}, {Kind::instant, "timestamptz"}};

size_t decimal_bytes(Type type) { return files::to_big_endian(power_of_ten(type.precision) - 1).size(); }

// A list's element, and a map's key and value, in the form that a struct's fields have.
Json fields_in(const Json& type) {
  if (!type.is_object()) return Json::array();
  Json fields = type.value("fields", Json::array());
  for (const std::string name : {"element", "key", "value"}) {
    if (type.contains(name))
      fields.push_back({{"id", type.at(name + "-id")}, {"name", name}, {"type", type.at(name)}});
  }
  return fields;
}

}  // namespace

Type stored_type(Type type) {
  return with_leaves(type, [](Type leaf) -> Type {
    if (leaf == Kind::int8 || leaf == Kind::int16) return Kind::int32;
    return leaf == Kind::json ? Kind::text : plain_type(leaf);
  });
}

std::string iceberg_type(Type type) {
  if (type.kind == Kind::decimal) return std::format("decimal({}, {})", type.precision, type.scale);
  if (!type.is_nested())
    return std::string(std::ranges::find(names, stored_type(type).kind, &Named::first)->second);
  const auto spelt = [&](const Member& member) {
    return (type.kind == Kind::structure ? member.name + ": " : "") + iceberg_type(member.type);
  };
  return std::string(detail::facts(type).name) + "<" +
         join((type.kind == Kind::map ? type.element() : type).members(), ", ", spelt) + ">";
}

Json iceberg_type(Type type, int& last_id) {
  if (!type.is_nested()) return iceberg_type(type);
  Json nested{{"type", detail::facts(type).name}};
  for (const auto& [name, inner] : (type.kind == Kind::map ? type.element() : type).members()) {
    const int id = ++last_id;
    if (type.kind == Kind::structure) {
      nested["fields"].push_back(
          {{"id", id}, {"name", name}, {"required", false}, {"type", iceberg_type(inner, last_id)}});
      continue;
    }
    nested[name + "-id"] = id;
    nested[name] = iceberg_type(inner, last_id);
    if (name != "key") nested[name + "-required"] = false;
  }
  return nested;
}

std::optional<Type> find_iceberg_type(const Json& type) {
  if (type.is_string()) {
    const std::string name = type;
    const auto* const found = std::ranges::find(names, name, &Named::second);
    if (found != names.end()) return found->first;
    return name.starts_with("decimal") ? find_plain_type(name) : std::nullopt;
  }
  std::vector<Member> members;
  for (const Json& field : fields_in(type)) {
    const auto inner = find_iceberg_type(field.at("type"));
    if (!inner) return std::nullopt;
    members.push_back({field.at("name"), *inner});
  }
  if (members.empty()) return std::nullopt;
  if (type.at("type") == "struct") return Type::structure(std::move(members));
  return members.size() == 2 ? Type::map(members[0].type, members[1].type) : Type::list(members[0].type);
}

std::vector<int> inner_ids(const Json& type) {
  std::vector<int> ids;
  for (const Json& field : fields_in(type)) {
    ids.push_back(field.at("id"));
    std::ranges::copy(inner_ids(field.at("type")), std::back_inserter(ids));
  }
  return ids;
}

int highest_id(const Json& field) {
  std::vector<int> ids = inner_ids(field.at("type"));
  ids.push_back(field.at("id"));
  return std::ranges::max(ids);
}

bool promotes(Type from, Type to) {
  return from == to || (from == Kind::int32 && to == Kind::int64) ||
         (from == Kind::float32 && to == Kind::float64) ||
         (from.kind == Kind::decimal && to.kind == Kind::decimal && from.scale == to.scale &&
          from.precision < to.precision);
}

std::string encode_bound(const Bound& bound, Type type) {
  if (type.is_bytes()) return to_hex(std::get<std::string>(bound));
  if (type == Kind::float32)
    return to_hex(files::to_little_endian(static_cast<float>(std::get<double>(bound))));
  if (type == Kind::float64) return to_hex(files::to_little_endian(std::get<double>(bound)));
  if (type.kind == Kind::decimal) return to_hex(files::to_big_endian(std::get<Int128>(bound)));
  return to_hex(
      files::to_little_endian(std::get<Int128>(bound)).substr(0, std::max<size_t>(1, byte_width(type))));
}

Bound decode_bound(const std::string& hex, Type type) {
  std::string bytes = parse_hex(hex).value_or("");
  if (type.is_bytes()) return bytes;
  return type.kind == Kind::decimal ? files::from_big_endian(bytes)
                                    : files::from_little_endian(bytes, type.is_float());
}

Json avro_type(Type type, const std::string& name) {
  switch (type.kind) {
    case Kind::binary: return "bytes";
    case Kind::date: return {{"type", "int"}, {"logicalType", "date"}};
    case Kind::time: return {{"type", "long"}, {"logicalType", "time-micros"}};
    case Kind::timestamp:
    case Kind::instant:
      return {
          {"type", "long"}, {"logicalType", "timestamp-micros"}, {"adjust-to-utc", type == Kind::instant}};
    case Kind::uuid: return {{"type", "fixed"}, {"name", name}, {"size", 16}, {"logicalType", "uuid"}};
    case Kind::decimal:
      return {{"type", "fixed"},
              {"name", name},
              {"size", decimal_bytes(type)},
              {"logicalType", "decimal"},
              {"precision", type.precision},
              {"scale", type.scale}};
    default: return iceberg_type(type);
  }
}

Json to_avro_value(const Bound& value, Type type) {
  if (type == Kind::text) return std::get<std::string>(value);
  if (type.is_bytes()) return to_hex(std::get<std::string>(value));
  if (type.is_float()) return std::get<double>(value);
  const Int128 number = std::get<Int128>(value);
  if (type.kind == Kind::decimal) return to_hex(files::to_big_endian(number, decimal_bytes(type)));
  return type == Kind::boolean ? Json(number != 0) : Json(static_cast<int64_t>(number));
}

Bound from_avro_value(const Json& value, Type type) {
  if (type == Kind::text) return value.get<std::string>();
  if (value.is_string()) return decode_bound(value, type);
  if (type.is_float()) return value.get<double>();
  return Int128{value.is_boolean() ? int64_t{value.get<bool>()} : value.get<int64_t>()};
}

}  // namespace weir::iceberg
