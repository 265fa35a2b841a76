// MySQL keeps JSON as a binary tree, and its log has that. This gives the text that a query would.
#pragma once

#include <string>
#include <string_view>

namespace weir::mysql {

// `differences` are those of a partial update, if there was one.
std::string json_text(std::string_view binary, std::string_view differences = {});

}  // namespace weir::mysql
