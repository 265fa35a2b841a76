// The whole manifest as one standard JSON Schema, for editors.
#include "core/manifest/manifest_schema.hpp"
#include "core/manifest/plugin_defaults.hpp"

namespace weir::core {
namespace {

// Says what Weir's own reading allows besides: references, one value for a list, and numbers as text. Nothing
// is required, since `extends` may give it.
Json for_editors(Json schema) {
  if (!schema.is_object()) return schema;
  for (const char* keyword : {"secret", "format", "required", "suggest"}) schema.erase(keyword);
  for (const char* keyword : {"items", "additionalProperties"}) {
    if (schema.contains(keyword)) schema[keyword] = for_editors(schema[keyword]);
  }
  for (const char* keyword : {"properties", "anyOf"}) {
    if (!schema.contains(keyword)) continue;
    for (Json& member : schema[keyword]) member = for_editors(member);
  }
  const Json type = schema.value("type", Json());
  if (type == "object") schema["type"] = {"object", "null"};
  if (type == "string" && !schema.contains("enum")) schema["type"] = {"string", "number", "boolean"};
  if (!schema.value("type", Json()).is_string()) return schema;
  Json either = Json::object();
  if (schema.contains("description")) either["description"] = schema.at("description");
  schema.erase("description");
  either["anyOf"] = Json::array({schema, type == "array" ? schema.value("items", Json::object())
                                                         : Json{{"$ref", "#/$defs/reference"}}});
  return either;
}

Json plugin_schema(const std::vector<const Component*>& components, int32_t kind) {
  Json names = Json::array();
  Json rules = Json::array();
  for (const Component* component : components) {
    if (component->abi.kind != kind) continue;
    names.push_back(component->name);
    Json options = for_editors(component->options_schema);
    options.erase("type");
    options["properties"]["plugin"] = {{"description", string_or_empty(component->abi.summary)}};
    if (kind == WEIR_SOURCE)
      options["properties"].emplace("schema",
                                    Json{{"description", "Under sources: only this schema's datasets"}});
    Json condition{{"properties", {{"plugin", {{"const", component->name}}}}}};
    if (kind != WEIR_TRANSFORM || component->name != plugin_defaults::transform)
      condition["required"] = Json::array({"plugin"});
    rules.push_back({{"if", condition}, {"then", options}});
  }
  if (kind == WEIR_DETECTOR) names.push_back("reload");
  const Json name{{"type", "string"}, {"examples", names}};
  Json schema{
      {"type", Json::array({"object", "string"})}, {"examples", names}, {"properties", {{"plugin", name}}}};
  if (!rules.empty()) schema["allOf"] = rules;
  return schema;
}

// Those of all plugins of a kind together, since a dataset does not name its plugin.
Json dataset_options_of(const std::vector<const Component*>& components, int32_t kind) {
  Json properties = Json::object();
  for (const Component* component : components) {
    if (component->abi.kind != kind) continue;
    const Json own = component->dataset_options_schema.value("properties", Json::object());
    for (const auto& [name, option] : own.items()) properties.emplace(name, for_editors(option));
  }
  return {{"properties", properties}};
}

}  // namespace

Json editor_schema(const std::vector<const Component*>& components) {
  const auto reference = [](const std::string& name) { return Json{{"$ref", "#/$defs/" + name}}; };
  Json dataset = for_editors(dataset_schema());
  Json& settings = dataset["properties"];
  settings["source"].update(dataset_options_of(components, WEIR_SOURCE));
  settings["target"].update(dataset_options_of(components, WEIR_TARGET));
  settings["detect"].update(reference("detector"));
  settings["transform"]["anyOf"] =
      Json::array({reference("transform"), {{"type", "array"}, {"items", reference("transform")}}});

  Json schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", "Weir manifest"}};
  schema.update(for_editors(manifest_schema()));
  Json& top = schema["properties"];
  top["source"].update(reference("source"));
  top["sources"]["additionalProperties"] = reference("source");
  top["target"].update(reference("target"));
  top["defaults"].update(reference("dataset"));
  top["datasets"]["additionalProperties"] = reference("dataset");
  schema["$defs"] = {{"reference", {{"type", "string"}, {"pattern", R"(\$\{(env|file):)"}}},
                     {"dataset", dataset}};
  for (const int32_t kind : {WEIR_SOURCE, WEIR_DETECTOR, WEIR_TRANSFORM, WEIR_TARGET})
    schema["$defs"][kind_name(kind)] = plugin_schema(components, kind);
  return schema;
}

}  // namespace weir::core
