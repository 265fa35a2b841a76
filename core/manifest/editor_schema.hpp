// The whole manifest as one standard JSON Schema, for editors.
#pragma once

#include "core/loader/registry.hpp"

namespace weir::core {

// It takes all that Weir takes. Of a plugin that it does not know, it takes any options.
Json editor_schema(const std::vector<const Component*>& components);

}  // namespace weir::core
