// Which of a server's pipelines run when. It has no clock of its own.
#pragma once

#include <map>

#include "core/manifest/schedule.hpp"

namespace weir::core {

struct ScheduledPipeline {
  Schedule schedule;
  std::string lock;  // Pipelines with the same one, unless it is empty, never run at once.
  bool usable = true;
  bool busy = false;
  int64_t known_since = 0;
  std::optional<int64_t> last_start;
  std::optional<int64_t> last_success;  // When it ended.
};

// By the pipeline's name.
using ScheduledPipelines = std::map<std::string, ScheduledPipeline>;

// A time that is past stands for one run, however many were missed.
std::optional<int64_t> due_at(const ScheduledPipelines& pipelines, const std::string& name);
// Whether nothing is at work that the pipeline must not overlap with, itself included.
bool is_free(const ScheduledPipelines& pipelines, const std::string& name);
// Of those that are due and free, the one that has waited longest.
std::optional<std::string> next_to_run(const ScheduledPipelines& pipelines, int64_t now);
// What is wrong with the pipeline's `after`, or "". With `complete`, an unknown name is wrong too.
std::string order_fault_of(const ScheduledPipelines& pipelines, const std::string& name, bool complete);

}  // namespace weir::core
