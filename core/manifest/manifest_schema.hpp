// The keys of a manifest. Those with nothing but a description belong to plugins, or hold dataset settings.
#pragma once

#include "core/loader/registry.hpp"

namespace weir::core {

const Json& manifest_schema();
const Json& dataset_schema();
// Both, and the plugins' options, as one standard JSON Schema for editors. It takes all that Weir takes, and
// any options of a plugin that it does not know.
Json editor_schema(const std::vector<const Component*>& components);

}  // namespace weir::core
