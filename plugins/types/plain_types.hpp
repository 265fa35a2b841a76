// Stands before a stage that does not declare WEIR_EXTENDED_TYPES.
#pragma once

#include "plugins/lib/columns/rounding.hpp"
#include "plugins/types/converting.hpp"

namespace weir::types {

class PlainTypes : public Transform {
 public:
  static About about() {
    return {.name = "plain_types",
            .summary = "Turns nested data into JSON, for a plugin that needs that; Weir adds it by itself",
            .capabilities = converting_capabilities};
  }

  explicit PlainTypes(const Setup& setup) : leeway_{rounding_in(setup.settings)} {}

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override {
    converter_ = Converter(schema);
    for (const Column& given : schema.data()) {
      Column plain = given;
      plain.forget_native_type();
      plain.type = plain_type(given.type);
      const auto convert = [given, to = Column(plain.name, plain.type), this](const Array& values) {
        return converted(values, given, to, leeway_);
      };
      converter_.set(plain, plain.type == given.type ? Conversion() : convert);
    }
    out.schema(converter_.output(), flags);
  }

  void on_rows(const Batch& batch, const Output& out) override { converter_.pass(batch, out); }
  // The stage after it may be a detector that has asked for the read.
  void on_end(const Output& out) override { out.emit(Event(WEIR_EVENT_END)); }

  Leeway leeway_;
  Converter converter_;
};

}  // namespace weir::types
