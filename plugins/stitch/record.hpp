// Takes a record apart into the texts of its columns' values.
#pragma once

#include <simdjson.h>

#include "plugins/stitch/shape.hpp"

namespace weir::stitch {

// A line that is no JSON, as against a record that breaks its schema.
class Malformed : public std::exception {};

template <class Value>
Value well_formed(simdjson::simdjson_result<Value>&& result) {
  Value value;
  if (std::move(result).get(value) != simdjson::SUCCESS) throw Malformed();
  return value;
}

// Its views last until the parser's next document.
class Record {
 public:
  struct Cell {
    unsigned kind = 0;  // One of Property's, or 0 for NULL.
    std::string_view text;
  };

  // `columns` is how many of the properties have one.
  void read(simdjson::ondemand::object object, const std::vector<Property>& properties, size_t columns);

  std::vector<Cell> cells;
  std::string extra;    // A JSON object of what the schema does not name, or "".
  std::string fault;    // The first way in which it breaks its schema.
  std::string missing;  // The same, for a property that is required.

 private:
  void read_members(simdjson::ondemand::object object, const std::vector<Property>& properties,
                    const std::string& prefix);
  void read_value(simdjson::ondemand::value value, const Property& property);
};

// The text of any value, once it is known to be JSON.
std::string_view checked_json(simdjson::ondemand::value value);

}  // namespace weir::stitch
