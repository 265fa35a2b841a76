// The keys of a manifest. Those with nothing but a description belong to plugins, or hold dataset settings.
#pragma once

#include <weir/json.hpp>

namespace weir::core {

const Json& manifest_schema();
const Json& dataset_schema();

}  // namespace weir::core
