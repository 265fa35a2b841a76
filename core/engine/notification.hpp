// The hooks `on_success` and `on_failure`.
#pragma once

#include "core/manifest/manifest.hpp"

namespace weir::core {

// `run` is the run's JSON. The target must be closed, so that the command can open it.
void notify(const Outline& pipeline, const Json& run);

}  // namespace weir::core
