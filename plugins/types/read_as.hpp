// The option `types`, which the host gives every source.
#pragma once

#include "plugins/lib/columns/rounding.hpp"
#include "plugins/types/converting.hpp"

namespace weir::types {

class ReadAs : public Transform {
 public:
  static About about() {
    return {
        .name = "read_as",
        .summary = "Gives columns the types that a source's 'types' names; Weir adds it by itself",
        .capabilities = converting_capabilities,
        .options = {Option::text_map("types", "Columns, or 'all' and a type's name, each with its new type")
                        .by_default(Json::object())}};
  }

  explicit ReadAs(const Setup& setup)
      : types_(setup.options.at("types")), rounding_(rounding_in(setup.settings)) {}

 private:
  static bool is_named(const std::string& type, const std::string& name) {
    return lower_case(type) == name ||
           (!type.ends_with(']') && lower_case(type.substr(0, type.find('('))) == name);
  }

  std::optional<Type> type_for(const Column& column) const {
    if (types_.contains(column.name)) return parse_type(types_.at(column.name).get<std::string>());
    // The source's own name for a type tells more than Weir's.
    for (const std::string& own :
         {column.meta(WEIR_META_NATIVE), type_name(held_type(column).value_or(column.type))}) {
      for (const auto& [name, type] : types_.items()) {
        if (name.starts_with("all ") && !own.empty() && is_named(own, lower_case(trimmed(name.substr(4)))))
          return parse_type(type.get<std::string>());
      }
    }
    return std::nullopt;
  }

  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    converter_ = Converter(schema);
    for (const Column& given : schema.data()) {
      const auto type = given.name.starts_with("_weir_") ? std::nullopt : type_for(given);
      if (!type) continue;
      const bool is_empty = given.meta(WEIR_META_GUESSED) == "nothing";
      if (!is_empty && !can_convert(given.type, *type)) {
        throw config_error("types: column " + shown(given.name) + " cannot be read as " + type_name(*type) +
                           ", since it is " + type_name(given.type));
      }
      Column column = given;
      column.type = *type;
      column.forget_native_type();
      column.metadata.erase(WEIR_META_GUESSED);
      // Two keys may become one.
      if (given.key > 0 && *type != given.type) flags &= ~WEIR_FEED_UNIQUE_KEYS;
      // Whoever asks for floats knows that they have few digits, but a key is never rounded.
      const Leeway leeway{.times = rounding_, .rounds_to_floats = given.key == 0};
      converter_.set(column, [given, to = Column(given.name, *type), is_empty, leeway](const Array& values) {
        return is_empty ? Converted{repeated(to.type, std::nullopt, values.size()), {}}
                        : converted(values, given, to, leeway);
      });
    }
    out.schema(converter_.output(), flags);
  }

  void on_rows(const Batch& batch, const Output& out) override { converter_.pass(batch, out); }

  Json types_;
  int32_t rounding_;
  Converter converter_;
};

}  // namespace weir::types
