#include "core/support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <mutex>

#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

struct Console {
  Console() { logger.set_pattern("%H:%M:%S %^%l%$: %v"); }

  void erase_progress() const {
    if (!progress.empty()) std::cerr << "\r\x1b[K";
  }
  void write(spdlog::level::level_enum level, const std::string& message) {
    if (!logger.should_log(level)) return;
    const std::scoped_lock lock(mutex);
    erase_progress();
    logger.log(level, masked(message));
    std::cerr << progress;
  }

  spdlog::logger logger{"weir", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()};
  std::mutex mutex;
  std::string progress;
};

Console& console() {
  static Console only;
  return only;
}

spdlog::level::level_enum to_spdlog(int32_t level) {
  constexpr std::array levels{spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                              spdlog::level::warn};
  return levels.at(static_cast<size_t>(std::clamp(level, 0, 3)));
}

}  // namespace

void set_log_level(int32_t level) { console().logger.set_level(to_spdlog(level)); }
void log(int32_t level, const std::string& message) { console().write(to_spdlog(level), message); }
void log_error(const std::string& message) { console().write(spdlog::level::err, message); }

void show_progress_line(const std::string& line) {
  const std::scoped_lock lock(console().mutex);
  console().erase_progress();
  console().progress = line;
  std::cerr << line;
}

}  // namespace weir::core
