// Options and checkpoints are JSON. Objects keep the order in which they were written.
#pragma once

#include <nlohmann/json.hpp>
#include <weir/values.hpp>

namespace weir {

template <typename T, typename = void>
struct JsonConversion : nlohmann::adl_serializer<T> {};

// The library's own would wrap a number that does not fit around.
template <std::integral T>
struct JsonConversion<T> : nlohmann::adl_serializer<T> {
  template <typename Value>
  static void from_json(const Value& value, T& into) {
    if (value.is_number()) {
      const auto number = value.template get<long double>();
      if (number < std::numeric_limits<T>::min() || number > std::numeric_limits<T>::max()) {
        constexpr int number_overflow = 406;
        throw Value::out_of_range::create(number_overflow, value.dump() + " is out of range", &value);
      }
    }
    nlohmann::from_json(value, into);
  }
};

using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t,
                                  double, std::allocator, JsonConversion>;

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
