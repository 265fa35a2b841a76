// Options and checkpoints are JSON. Objects keep the order in which they were written.
#pragma once

#include <nlohmann/json.hpp>
#include <weir/values.hpp>

namespace weir {

using Json = nlohmann::ordered_json;

// No text is an empty object.
inline Json parse_object(std::string_view text) { return text.empty() ? Json::object() : Json::parse(text); }

// Reads a checkpoint whose "version" must not be past the newest that the caller knows.
inline Json parse_checkpoint(std::string_view text, int newest_version) {
  Json checkpoint = parse_object(text);
  if (checkpoint.value("version", 0) > newest_version) {
    throw config_error("the stored position has format " + checkpoint.at("version").dump() +
                       ", but this release reads only up to " + std::to_string(newest_version) +
                       "; upgrade it");
  }
  return checkpoint;
}

inline std::vector<std::string> text_list(const Json& object, const char* name) {
  return object.value(name, std::vector<std::string>());
}

// For options that the host has checked against the format "duration".
inline std::chrono::microseconds duration_of(const Json& text) {
  return parse_duration(text.get<std::string>()).value_or(std::chrono::microseconds());
}

}  // namespace weir
