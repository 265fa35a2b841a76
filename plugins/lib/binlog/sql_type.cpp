#include "plugins/lib/binlog/sql_type.hpp"

#include "plugins/lib/columns/held_types.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::mysql {
namespace {

bool is_integer_name(const std::string& name) { return name.ends_with("int") && !name.ends_with("point"); }

}  // namespace

SqlType SqlType::take_from(Tokens& definition) {
  static const std::map<std::string, std::string> synonyms{{"integer", "int"},
                                                           {"bool", "tinyint"},
                                                           {"boolean", "tinyint"},
                                                           {"numeric", "decimal"},
                                                           {"dec", "decimal"}};
  SqlType type{lower_case(definition.take_text())};
  if (synonyms.contains(type.name)) type.name = synonyms.at(type.name);
  for (Tokens argument : definition.take_brackets().split()) type.arguments.push_back(argument.take_text());
  type.is_unsigned = definition.take_any({"unsigned", "zerofill"});
  // These only say how wide a client shows it.
  if (is_integer_name(type.name) || type.name == "year") type.arguments.clear();
  return type;
}

SqlType SqlType::parse(std::string_view spelling) {
  Tokens tokens(spelling, {.backslash_escapes = false});
  return take_from(tokens);
}

std::string SqlType::spelling() const {
  const bool has_labels = name == "enum" || name == "set";
  const std::string inside =
      join(arguments, ",", [&](const std::string& one) { return has_labels ? enclosed(one, '\'') : one; });
  return name + (arguments.empty() ? "" : "(" + inside + ")") + (is_unsigned ? " unsigned" : "");
}

int SqlType::number(size_t place, int otherwise) const {
  return place < arguments.size() ? parse_number<uint16_t>(arguments[place]).value_or(otherwise) : otherwise;
}

Type SqlType::type() const {
  constexpr Type any_64_bits = Type::decimal(20, 0);
  // A time is a span of up to 838 hours, either way, so it is text.
  static const std::map<std::string, std::pair<Type, Type>> signed_and_unsigned{
      {"tinyint", {Kind::int8, Kind::int16}},
      {"smallint", {Kind::int16, Kind::int32}},
      {"mediumint", {Kind::int32, Kind::int32}},
      {"int", {Kind::int32, Kind::int64}},
      {"bigint", {Kind::int64, any_64_bits}}};
  static const std::map<std::string, Type> plain{{"float", Kind::float32},     {"double", Kind::float64},
                                                 {"year", Kind::int16},        {"date", Kind::date},
                                                 {"json", Kind::json},         {"datetime", Kind::timestamp},
                                                 {"timestamp", Kind::instant}, {"uuid", Kind::uuid}};
  if (const auto found = signed_and_unsigned.find(name); found != signed_and_unsigned.end())
    return is_unsigned ? found->second.second : found->second.first;
  if (plain.contains(name)) return plain.at(name);
  if (name == "bit") return number(0, 1) == 1 ? Type(Kind::boolean) : any_64_bits;
  if (name == "decimal") return decimal_or_text(std::max(0, number(0, 10) - number(1)), number(1));
  const bool is_bytes = std::ranges::any_of(
      std::array{"binary", "blob", "vector", "geometry", "point", "linestring", "polygon", "collection"},
      [&](const char* ending) { return name.ends_with(ending); });
  return is_bytes ? Kind::binary : Kind::text;
}

Column SqlType::column(std::string column_name) const {
  Column made(std::move(column_name), type());
  made.metadata[WEIR_META_NATIVE] = name;
  // Few targets have so many digits, and few values need them.
  if (name == "decimal" && made.type.is_text()) made.metadata[WEIR_META_HOLDS] = type_name(any_decimal);
  if ((name.ends_with("char") || name.ends_with("binary")) && number(0) > 0)
    made.metadata[WEIR_META_LENGTH] = arguments[0];
  return made;
}

bool SqlType::keeps_values_as(const SqlType& other) const {
  if (*this == other || (is_integer_name(name) && is_integer_name(other.name))) return true;
  if (name.ends_with("char") || name.ends_with("text")) {
    // A shorter column loses spaces at the end without a word, and so does a char.
    return other.name == "longtext" ||
           (name.ends_with("char") &&
            (other.name == "mediumtext" || (other.name == "text" && number(0) <= 16'383) ||
             (other.name == "varchar" && other.number(0) >= number(0))));
  }
  if (name == "varbinary" || name.ends_with("blob"))
    return other.name == "varbinary" || other.name.ends_with("blob");
  if (name != other.name) return false;
  if (name == "enum" || name == "set")
    return std::ranges::mismatch(arguments, other.arguments).in1 == arguments.end();
  if (name == "decimal") return other.number(1) >= number(1);
  return (name == "datetime" || name == "timestamp") && other.number(0) >= number(0);
}

}  // namespace weir::mysql
