// The log on stderr, and the progress line that it scrolls above.
#pragma once

#include <cstdint>
#include <string>

namespace weir::core {

// Levels are plugin.h's WEIR_LOG_ values.
void set_log_level(int32_t level);
void log(int32_t level, const std::string& message);
void log_error(const std::string& message);

// An empty line removes it.
void show_progress_line(const std::string& line);

}  // namespace weir::core
