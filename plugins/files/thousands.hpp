// Numbers whose digits are grouped, as in 1,234.50.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::files {

// None unless the marks stand where those of thousands do. A space stands for the no-break ones too.
std::optional<std::string> ungrouped(std::string_view number, char mark);

}  // namespace weir::files
