// What the stages that change columns' types have in common.
#pragma once

#include <weir/stage.hpp>

#include "plugins/lib/columns/conversion.hpp"

namespace weir::types {

inline constexpr uint64_t converting_capabilities =
    WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS | WEIR_EXTENDED_TYPES;

using Conversion = std::function<Converted(const Array& values)>;

// Gives some columns of a feed other types. A value that its new type does not hold makes a bad row.
class Converter {
 public:
  Converter() = default;
  explicit Converter(const Schema& input) : input_(input), output_(input) {}

  // The column's old key follows it. Without a conversion its values stay.
  void set(const Column& output, const Conversion& conversion);

  const Schema& input() const { return input_; }
  const Schema& output() const { return output_; }
  void pass(const Batch& batch, const Output& out) const;

 private:
  Schema input_;
  Schema output_;
  std::map<size_t, Conversion> conversions_;
};

}  // namespace weir::types
