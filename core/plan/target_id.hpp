// What tells a pipeline from one that has the same name and another target. See WeirOpen.target_id.
#pragma once

#include "core/manifest/manifest.hpp"
#include "core/plan/state.hpp"

namespace weir::core {

inline constexpr const char* target_id_scope = "target";

// `scopes` is the pipeline's stored state.
std::string find_target_id(const Manifest& manifest, const std::vector<Scope>& scopes);
// To commit, unless it is stored already.
std::optional<Scope> unsaved_target_id(const std::string& id, const std::vector<Scope>& scopes);
// Whether it makes things in its system for the pipeline.
bool needs_cleanup(const SourceEntry& source);

}  // namespace weir::core
