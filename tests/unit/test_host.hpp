// The host's services, for code of a plugin that is tested without a pipeline.
#pragma once

#include <weir/context.hpp>

#include "core/loader/services.hpp"

namespace weir {

struct TestHost {
  core::Environment environment{1'000'000'000, false, false};
  core::Services services{environment, WEIR_TRANSFORM};
  Context context{WeirOpen{.size = sizeof(WeirOpen), .host = services.host()}};
};

}  // namespace weir
