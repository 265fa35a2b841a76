#include "core/support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>

#include <weir/text.hpp>
#include "core/support/locked.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

struct Console {
  Console() { logger.set_pattern("%Y-%m-%dT%H:%M:%SZ %^%n%$: %v", spdlog::pattern_time_type::utc); }

  void erase_progress() const {
    if (!progress.empty()) std::cerr << "\r\x1b[K";
  }
  bool is_repeat(const std::string& message) {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(recent, [&](const auto& entry) { return now - entry.second > std::chrono::minutes(10); });
    return !recent.emplace(message, now).second;
  }
  void write(spdlog::level::level_enum level, const std::string& message) {
    if (!logger.should_log(level)) return;
    if (drops_repeats && level >= spdlog::level::info && is_repeat(message)) return;
    erase_progress();
    // spdlog cannot rename a level, so the pattern prints the logger's name in its place.
    logger.clone(level == spdlog::level::debug ? "verbose" : spdlog::level::to_string_view(level).data())
        ->log(level, one_line(masked(message)));
    std::cerr << progress;
  }

  spdlog::logger logger{"weir", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()};
  std::string progress;
  bool drops_repeats = false;
  std::map<std::string, std::chrono::steady_clock::time_point> recent;
};

// It is locked for as long as the result lives.
auto console() {
  static const Locked<Console> only;
  return only.lock();
}

spdlog::level::level_enum to_spdlog(int32_t level) {
  constexpr std::array levels{spdlog::level::trace, spdlog::level::debug, spdlog::level::info,
                              spdlog::level::warn};
  return levels.at(static_cast<size_t>(std::clamp(level, 0, 3)));
}

}  // namespace

std::string one_line(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool control = static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
    if (c == '\n') {
      result += "\\n";
    } else {
      result += control ? "\\x" + to_hex({&c, 1}) : std::string(1, c);
    }
  }
  return result;
}

void set_log_level(int32_t level) { console()->logger.set_level(to_spdlog(level)); }
void log(int32_t level, const std::string& message) { console()->write(to_spdlog(level), message); }
void log_error(const std::string& message) { console()->write(spdlog::level::err, message); }

void log_repeats_rarely() { console()->drops_repeats = true; }

void show_progress_line(const std::string& line) {
  const auto locked = console();
  locked->erase_progress();
  locked->progress = line;
  std::cerr << line;
}

}  // namespace weir::core
