#include "core/engine/notification.hpp"

#include "core/support/log.hpp"
#include "core/support/program.hpp"

namespace weir::core {

void notify(const Outline& pipeline, const Json& run) {
  const bool ok = run.at("status") == "ok";
  const char* hook = ok ? "on_success" : "on_failure";
  const auto& words = ok ? pipeline.hooks.on_success : pipeline.hooks.on_failure;
  if (words.empty()) return;
  const std::string ending =
      run_to_end({.words = words,
                  .folder = pipeline.folder,
                  .input = run.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n",
                  .time_limit = std::chrono::minutes(5)});
  if (!ending.empty()) log(WEIR_LOG_WARNING, pipeline.name + ": hooks." + hook + " ended with " + ending);
}

}  // namespace weir::core
