// A change as a log has it, before it becomes a row of a feed.
#pragma once

#include <cstdint>
#include <string_view>

namespace weir::capture {

// A place in the log. A later one is greater.
using Place = uint64_t;

struct Cell {
  enum class State : uint8_t { null, unchanged, given };
  State state = State::null;
  std::string_view text;
};

// Where a change stands in the log.
struct Moment {
  Place commit = 0;
  uint64_t number = 0;  // Within its transaction.
  int64_t time = 0;
  uint32_t transaction = 0;
};

}  // namespace weir::capture
