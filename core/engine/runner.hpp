// Runs, plans or prepares a pipeline: its datasets in parallel, its hooks, and the record of the run.
#pragma once

#include "core/engine/job.hpp"
#include "core/plan/planner.hpp"

namespace weir::core {

// Failures are in the result. Only a Refusal is thrown.
std::unique_ptr<RunResult> run_pipeline(Session& session, const Filter& filter, RunOptions options);

// `name` is that of the setting.
void run_sql_hook(Session& session, const char* name, const std::vector<std::string>& statements);

}  // namespace weir::core
