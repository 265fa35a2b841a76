// The setting `finer_times`.
#pragma once

#include <weir/json.hpp>

namespace weir {

// As in WeirRounding, from a stage's settings.
inline int32_t rounding_in(const Json& settings) {
  const std::string word = settings.value("finer_times", "");
  if (word == "round") return WEIR_ROUND_NEAREST;
  return word == "truncate" ? WEIR_ROUND_DOWN : WEIR_ROUND_NEVER;
}

}  // namespace weir
