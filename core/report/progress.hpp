// Shows a run's progress, until the thread that is returned is destroyed. For RunOptions::show_progress.
#pragma once

#include "core/engine/result.hpp"

namespace weir::core {

// On stderr, if that is a terminal.
std::jthread show_progress_bar(const RunResult& run);
std::jthread report_progress(const RunResult& run, const std::function<void(const Json&)>& report);

}  // namespace weir::core
