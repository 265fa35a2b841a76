// Tells how a run ended, even if it crashed.
#pragma once

#include "core/support/crash.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {

// Runs `on_success` or `on_failure` with the run's JSON. The target must be closed, so that the hook can open
// it.
void run_hook(const core::Outline& pipeline, const Json& run);
// Prints the run, and then does that.
void report_run(const Invocation& invocation, const core::Outline& pipeline, const Json& run);

// While it lives, a crash is a failed run of the manifests that `count` operands name, from `first` on.
// That of a follower starts with the crash, so that it comes after all the follower's other runs.
class ActiveRun {
 public:
  explicit ActiveRun(size_t first, size_t count = 1, bool follows = false);
  ActiveRun(const ActiveRun&) = delete;
  ActiveRun& operator=(const ActiveRun&) = delete;
  ~ActiveRun() { core::leave_crash_note(""); }
};

// Records and reports the runs that were active. It gives the exit status.
int report_crashed_runs(Invocation& invocation, const core::Crash& crash);

}  // namespace weir::cli
