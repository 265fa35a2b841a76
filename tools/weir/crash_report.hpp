// Tells of a crash: on stderr, as JSON, in the target's record of runs, and through the on_failure hook.
#pragma once

#include "core/support/crash.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {

// While it lives, a crash is a failed run of the manifests that `count` operands name, from `first` on.
class ActiveRun {
 public:
  explicit ActiveRun(size_t first, size_t count = 1);
  ActiveRun(const ActiveRun&) = delete;
  ActiveRun& operator=(const ActiveRun&) = delete;
  ~ActiveRun() { core::leave_crash_note(""); }
};

// For a crash that has a note.
void report_crashed_runs(Invocation& invocation, const core::Crash& crash);

}  // namespace weir::cli
