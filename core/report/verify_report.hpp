// The output of `verify`, from its JSON.
#pragma once

#include <weir/json.hpp>

namespace weir::core {

std::string verify_text(const Json& verified);

}  // namespace weir::core
