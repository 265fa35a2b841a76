// Declares options once. The host checks manifests against them, fills in defaults and masks secrets.
#pragma once

#include <weir/json.hpp>

#include <vector>

namespace weir {

class Option {
 public:
  static Option text(const char* name, const char* help) { return {name, help, R"({"type":"string"})"}; }
  static Option boolean(const char* name, const char* help) { return {name, help, R"({"type":"boolean"})"}; }
  static Option integer(const char* name, const char* help, int64_t least = 0) {
    return Option(name, help, R"({"type":"integer"})").with("minimum", least);
  }
  static Option duration(const char* name, const char* help) {
    return text(name, help).with("format", "duration");
  }
  static Option size(const char* name, const char* help) { return text(name, help).with("format", "size"); }
  static Option choice(const char* name, const char* help, const std::vector<std::string>& words) {
    return text(name, help).with("enum", words);
  }
  // A manifest may give one text in place of the list.
  static Option text_list(const char* name, const char* help) {
    return {name, help, R"({"type":"array","items":{"type":"string"}})"};
  }
  static Option text_map(const char* name, const char* help) {
    return {name, help, R"({"type":"object","additionalProperties":{"type":"string"}})"};
  }
  static Option object(const char* name, const char* help, const std::vector<Option>& members) {
    Option option(name, help, "{}");
    option.schema_.update(schema_of(members));
    return option;
  }
  // Anything else that plugin.h's part of JSON Schema can say.
  Option(const char* name, const char* help, std::string_view schema)
      : name_(name), schema_(Json::parse(schema)) {
    schema_["description"] = help;
  }

  Option required() const {
    Option option = *this;
    option.required_ = true;
    return option;
  }
  Option secret() const { return with("secret", true); }
  Option by_default(const Json& value) const { return with("default", value); }

  static Json schema_of(const std::vector<Option>& members) {
    Json schema = Json::parse(R"({"type":"object","properties":{},"additionalProperties":false})");
    for (const auto& member : members) {
      schema["properties"][member.name_] = member.schema_;
      if (member.required_) schema["required"].push_back(member.name_);
    }
    return schema;
  }

 private:
  Option with(const char* keyword, const Json& value) const {
    Option option = *this;
    option.schema_[keyword] = value;
    return option;
  }

  std::string name_;
  Json schema_;
  bool required_ = false;
};

}  // namespace weir
