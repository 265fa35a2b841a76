// Turns what was written into typed JSON, by the part of JSON Schema that plugin.h lists.
#pragma once

#include "core/manifest/node.hpp"
#include "core/support/json.hpp"

namespace weir::core {

// Reports what does not fit, fills in defaults and notes secrets. `path` names the value in messages.
// A schema of {} stands for a value that is checked elsewhere; the result is null.
Json check_against(const Node& node, const Json& schema, const std::string& path, Problems& problems);

// What an empty map gives.
Json defaults_of(const Json& schema);

// Of a value that fits the schema.
Json without_defaults_and_secrets(const Json& value, const Json& schema);

bool holds_secrets(const Json& schema);

}  // namespace weir::core
