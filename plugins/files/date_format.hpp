// Dates that are not written the ISO way.
#pragma once

#include <optional>
#include <string>

namespace weir::files {

// Refuses a format with other codes than %Y %y %m %b %d %H %I %p %M %S %f and %%.
void check_date_format(std::string_view format);

// The same date in plugin.h's text form, if `text` fits the format. An ISO time may follow a format without
// one.
std::optional<std::string> to_iso(std::string_view text, std::string_view format);

}  // namespace weir::files
