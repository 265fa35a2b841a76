// The output of `run`, `plan` and `prepare`.
#pragma once

#include "core/engine/result.hpp"

namespace weir::core {

// From the JSON of a run.
std::string run_summary(const Json& run);

Json plan_to_json(const Manifest& manifest, const RunResult& planned);
// `done` words it as what `prepare` did, and not as what is pending.
std::string plan_text(const Json& plan, bool done);

}  // namespace weir::core
