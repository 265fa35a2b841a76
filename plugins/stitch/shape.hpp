// From a stream's JSON Schema to its columns.
#pragma once

#include <weir/json.hpp>
#include <weir/schema.hpp>

namespace weir::stitch {

struct Property {
  // The kinds of JSON value that it may have, as bits.
  static constexpr unsigned string = 1;
  static constexpr unsigned number = 2;
  static constexpr unsigned boolean = 4;
  static constexpr unsigned nested = 8;
  static constexpr unsigned anything = 15;

  std::string name;
  std::string column_name;
  Type type;
  unsigned takes = anything;
  bool required = false;
  bool may_be_null = true;
  std::vector<Property> children;  // If it is flattened; it then has no column of its own.
  std::optional<size_t> column;    // Its place, if it is wanted.
};

struct ShapeOptions {
  bool flatten = false;
  Json types;  // The manifest's, by column.
};

// Throws if it names no properties.
std::vector<Property> properties_of(const Json& schema, const ShapeOptions& options);

// Those that have a column, in order.
std::vector<Property*> leaves_of(std::vector<Property>& properties);

// `key` names top-level properties.
Schema columns_of(std::vector<Property>& properties, const std::vector<std::string>& key);

}  // namespace weir::stitch
