// Small helpers for reading and printing JSON.
#pragma once

#include <weir/json.hpp>

namespace weir::core {

template <class Value>
std::optional<Value> optional_at(const Json& object, const char* name) {
  return object.contains(name) ? std::optional(object.at(name).get<Value>()) : std::nullopt;
}

// A text without its quotes; any other value as JSON.
inline std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// With its line end. Bytes that are not UTF-8 are replaced.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace weir::core
