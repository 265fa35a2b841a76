#include "core/manifest/schema_check.hpp"

#include <weir/secrets.hpp>

#include "core/support/names.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

const Json& member(const Json& schema, const char* keyword) {
  static const Json nothing;
  return schema.is_object() && schema.contains(keyword) ? schema.at(keyword) : nothing;
}

std::optional<Json> scalar_value(const std::string& text, const Json& type) {
  if (type == "boolean") {
    const std::string word = lower_case(text);
    if (word == "true" || word == "yes" || word == "on") return Json(true);
    if (word == "false" || word == "no" || word == "off") return Json(false);
    return std::nullopt;
  }
  if (type == "integer") {
    const auto number = parse_number<int64_t>(text);
    return number ? std::optional<Json>(*number) : std::nullopt;
  }
  if (type == "number") {
    const auto number = parse_number<double>(text);
    return number ? std::optional<Json>(*number) : std::nullopt;
  }
  return Json(text);
}

bool has_shape_of(const Node& node, const Json& schema) {
  const Json& type = member(schema, "type");
  if (type == "object") return node.shape == Node::Shape::map;
  if (type == "array") return node.shape == Node::Shape::list;
  return node.shape == Node::Shape::scalar && scalar_value(node.text, type);
}

std::string expectation(const Json& schema) {
  if (schema.contains("anyOf")) return join(schema.at("anyOf"), " or ", expectation);
  const Json& type = member(schema, "type");
  if (type == "object") return "a map of settings";
  if (type == "array") return "a list";
  if (type == "boolean") return "true or false";
  if (type == "integer") return "a whole number";
  return type == "number" ? "a number" : "a text";
}

// A number or a boolean, if it is written as JSON writes one. A substituted value stays text.
std::optional<Json> literal_in(const Node& node) {
  const Json value =
      node.bare && node.substituted_values.empty() ? Json::parse(node.text, nullptr, false) : Json();
  return value.is_number() || value.is_boolean() ? std::optional(value) : std::nullopt;
}

// To mask a switch or a small number among a map's secrets would only garble messages.
bool is_small_literal(const Node& node) {
  return node.text.size() <= std::strlen("false") && literal_in(node);
}

void note_secrets(const Node& node) {
  add_secret(node.text);
  for (const auto& value : node.substituted_values) add_secret(value);
  for (const Node& child : node.children) {
    if (!is_small_literal(child)) note_secrets(child);
  }
}

void note_likely_secrets(const Node& node) {
  for (const auto& value : node.substituted_values) add_secret(value);
  if (looks_random(node.text)) add_secret(node.text);
  add_passwords_in(node.text);
  for (const Node& child : node.children)
    names_secret(child.key) && !is_small_literal(child) ? note_secrets(child) : note_likely_secrets(child);
}

// For options that take anything, such as settings that a plugin passes on.
Json untyped(const Node& node) {
  if (node.shape == Node::Shape::null) return nullptr;
  if (node.shape == Node::Shape::scalar) return literal_in(node).value_or(node.text);
  Json result = node.shape == Node::Shape::map ? Json::object() : Json::array();
  for (const Node& child : node.children) {
    (node.shape == Node::Shape::map ? result[child.key] : result.emplace_back()) = untyped(child);
  }
  return result;
}

class Checker {
 public:
  Checker(const Node& node, const Json& schema, const std::string& path, Problems& problems)
      : node_(node), schema_(schema), path_(path), problems_(problems) {}

  Json check() {
    if (member(schema_, "secret") == true) note_secrets(node_);
    if (member(schema_, "secret") == "mixed") note_likely_secrets(node_);
    add_passwords_in(node_.text);
    if (node_.unresolved || schema_ == Json::object()) return nullptr;
    for (const Json& choice : member(schema_, "anyOf")) {
      if (has_shape_of(node_, choice)) return check_against(node_, choice, path_, problems_);
    }
    const Json& type = member(schema_, "type");
    if (type == "array") return list();
    if (type == "object" && (node_.shape == Node::Shape::map || node_.shape == Node::Shape::null))
      return map();
    if (type.is_null() && !schema_.contains("anyOf")) return untyped(node_);
    if (!type.is_null() && has_shape_of(node_, schema_)) return scalar();
    return fault("expected " + expectation(schema_) +
                 (node_.shape == Node::Shape::scalar ? ", not " + shown(masked(node_.text)) : ""));
  }

 private:
  Json fault(const std::string& message, const Node* at = nullptr) {
    problems_.add((at != nullptr ? *at : node_).at, (path_.empty() ? "" : path_ + ": ") + message);
    return nullptr;
  }

  Json scalar() {
    Json value = scalar_value(node_.text, member(schema_, "type")).value_or(Json());
    const std::string given = shown(masked(node_.text));
    const Json& choices = member(schema_, "enum");
    if (!choices.is_null() && std::ranges::find(choices, value) == choices.end())
      return fault(given + " is not allowed" + suggestion(node_.text, names_of(choices, plain_text)));
    const Json& least = member(schema_, "minimum");
    const Json& most = member(schema_, "maximum");
    if (!least.is_null() && value < least) return fault("must be at least " + least.dump());
    if (!most.is_null() && value > most) return fault("must be at most " + most.dump());
    const Json& format = member(schema_, "format");
    if (format == "duration" && !parse_duration(node_.text)) {
      return fault(given + " is not a duration such as 90s, 10m, 6h or 7d");
    }
    if (format == "size" && !parse_size(node_.text))
      return fault(given + " is not a size such as 512MB or 2GB");
    return value;
  }

  // One value may stand for a list of one.
  Json list() {
    Json result = Json::array();
    if (node_.shape == Node::Shape::null) return result;
    for (const Node& item : node_.shape == Node::Shape::list ? node_.children : std::vector{node_}) {
      result.push_back(check_against(item, member(schema_, "items"), path_, problems_));
    }
    return result;
  }

  Json map() {
    const Json& properties = member(schema_, "properties");
    const Json& others = member(schema_, "additionalProperties");
    Json result = defaults_of(schema_);
    for (const Node& child : node_.children) {
      const bool declared = properties.contains(child.key);
      if (!declared && others == false) {
        const auto known = names_of(properties.items(), [](const auto& property) { return property.key(); });
        fault("unknown key " + shown(child.key) + suggestion(child.key, known), &child);
        continue;
      }
      const std::string path = path_.empty() ? child.key : path_ + "." + child.key;
      result[child.key] = check_against(child, declared ? properties.at(child.key) : others, path, problems_);
    }
    for (const Json& name : member(schema_, "required")) {
      if (!result.contains(name)) fault(shown(name.get<std::string>()) + " is missing");
    }
    return result;
  }

  const Node& node_;
  const Json& schema_;
  const std::string& path_;
  Problems& problems_;
};

}  // namespace

Json check_against(const Node& node, const Json& schema, const std::string& path, Problems& problems) {
  return Checker(node, schema, path, problems).check();
}

Json defaults_of(const Json& schema) {
  Json result = Json::object();
  for (const auto& [name, property] : member(schema, "properties").items()) {
    const Json& value = member(property, "default");
    if (!value.is_null()) result[name] = value == Json::object() ? defaults_of(property) : value;
  }
  return result;
}

bool holds_secrets(const Json& schema) {
  return member(schema, "secret") == true || member(schema, "secret") == "mixed";
}

Json without_defaults_and_secrets(const Json& value, const Json& schema) {
  if (!value.is_object()) return value;
  Json kept = Json::object();
  for (const auto& [name, given] : value.items()) {
    const Json& own = member(member(schema, "properties"), name.c_str());
    if (!holds_secrets(own) && !(own.contains("default") && own.at("default") == given))
      kept[name] = without_defaults_and_secrets(given, own);
  }
  return kept;
}

}  // namespace weir::core
