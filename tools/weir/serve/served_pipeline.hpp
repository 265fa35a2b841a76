// One manifest of a server, and all that is known of its pipeline.
#pragma once

#include <thread>

#include "core/manifest/manifest.hpp"
#include "core/schedule/scheduler.hpp"

namespace weir::cli {

struct ServedPipeline {
  std::string file;
  core::Outline outline;
  core::ScheduledPipeline scheduled;

  // Why it cannot run: by its text, by its plugins, and by the other pipelines.
  std::string outline_fault;
  std::string plugin_fault;
  std::string order_fault;
  std::string logged_fault;
  std::string inspected_version;
  int64_t inspection_due = 0;

  // What `validate`, `status` and `run --progress` last printed.
  Json stages;
  Json status = Json::object();
  std::string status_error;
  Json progress;
  Json unrecorded_runs = Json::array();  // Those that the target knows nothing of, the newest first.

  bool running = false;
  std::map<std::string, int64_t> run_counts{{"ok", 0}, {"failed", 0}};
  std::jthread worker;

  // Under `schedule.continuous`. It is inspected while it follows.
  bool is_following = false;
  std::string followed_version;
  int64_t follow_due = 0;
  std::jthread follower;

  std::string fault() const {
    if (!outline_fault.empty()) return outline_fault;
    return plugin_fault.empty() ? order_fault : plugin_fault;
  }
};

// What the page and the metrics show.
Json view_of(const ServedPipeline& served, std::optional<int64_t> due);
// In Prometheus's text format, from a list of views.
std::string metrics_text(const Json& pipelines);

}  // namespace weir::cli
