// Runs pipelines on their schedules. All work with plugins is done by other processes, so that none can take
// the server down.
#pragma once

#include <list>
#include <mutex>

#include "core/support/program.hpp"
#include "tools/weir/command.hpp"
#include "tools/weir/serve/served_pipeline.hpp"

namespace weir::cli {

class Supervisor {
 public:
  // `jobs` is how many processes may be at work.
  Supervisor(const Invocation& invocation, size_t jobs);

  // Takes in changed manifests, and starts what is due. Refuses if no pipeline has ever been able to run.
  void tick();
  // Of each pipeline. Safe from any thread.
  Json views();

 private:
  void read_outlines();
  core::ScheduledPipelines scheduled_pipelines();
  void start(ServedPipeline& served, core::ScheduledPipelines& pipelines,
             void (Supervisor::*work)(ServedPipeline&));
  // Starts its follower, or stops one that no longer goes by its manifest.
  void keep_following(ServedPipeline& served);
  // These are on a pipeline's own threads.
  void follow(ServedPipeline& served, const core::Outline& outline, const std::stop_token& stop);
  void inspect(ServedPipeline& served);
  void refresh_status(ServedPipeline& served);
  void run(ServedPipeline& served);
  // It notes the progress that is printed, and hands each result to `on_result`.
  core::Program weir(const std::vector<std::string>& words, ServedPipeline& served,
                     std::function<void(Json)> on_result);
  // What `weir COMMAND FILE --json` printed last, or a failure that says how it ended.
  Json ask(const std::string& command, ServedPipeline& served);

  const Invocation& invocation_;
  size_t jobs_;
  int64_t outlines_due_ = 0;
  bool was_usable_ = false;
  std::mutex mutex_;
  std::list<ServedPipeline> served_;
};

}  // namespace weir::cli
