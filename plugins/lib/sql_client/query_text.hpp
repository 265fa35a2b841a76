// A user's query, as part of a larger statement.
#pragma once

#include <string>

namespace weir {

// In brackets, without a final semicolon, and with a line break that ends a final comment.
inline std::string as_subquery(std::string query) {
  query.erase(query.find_last_not_of("; \t\r\n") + 1);
  return "(" + query + "\n)";
}

}  // namespace weir
