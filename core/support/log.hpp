// The log on stderr, and the progress line that it scrolls above.
#pragma once

#include <cstdint>
#include <string>

namespace weir::core {

// Levels are plugin.h's WEIR_LOG_ values.
void set_log_level(int32_t level);
void log(int32_t level, const std::string& message);
void log_error(const std::string& message);
// From now on, a message at the info level or above is left out if it was given in the last minutes.
void log_repeats_rarely();

// An empty line removes it.
void show_progress_line(const std::string& line);

// With control characters spelt out, so that users' text cannot steer the terminal.
std::string one_line(std::string_view text);

}  // namespace weir::core
