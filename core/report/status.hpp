// The output of `status`, from the target, and from a source only how much of its log is held.
#pragma once

#include "core/plan/discovery.hpp"

namespace weir::core {

// A dataset is stale if no run has checked it within `max_age`.
Json read_status(Session& session, const Filter& filter, std::optional<std::chrono::microseconds> max_age);
std::string status_text(const Json& status);

// The "bytes" of its log that the pipeline has not freed and, if it can tell, those "retained" in all. Empty if it
// holds none.
Json log_sizes_of(SourceHandle& source);

}  // namespace weir::core
