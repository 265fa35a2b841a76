// A run's row in _weir_runs.
#pragma once

#include "core/engine/result.hpp"

namespace weir::core {

std::string new_run_id();

// Sets up the target first, unless that is done. A failure is only a warning.
void record_run(Session& session, const RunResult& run, bool target_is_set_up);
void warn_not_recorded(const RunResult& run, const std::string& cause);
void warn_of_rejects(const std::string& label, int64_t rows);

}  // namespace weir::core
