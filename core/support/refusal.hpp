// Bad usage or a bad manifest: found before anything was written, and given exit status 2.
#pragma once

#include <weir/error.hpp>

namespace weir::core {

class Refusal : public Error {
 public:
  explicit Refusal(const std::string& message) : Error(WEIR_CONFIG, message) {}
};

}  // namespace weir::core
