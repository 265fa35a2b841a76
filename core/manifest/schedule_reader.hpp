// Reads `schedule`, and reports what its schema cannot.
#pragma once

#include "core/manifest/node.hpp"
#include "core/schedule/timetable.hpp"

namespace weir::core {

// `schedule` is null if there is none.
Timetable read_timetable(const Node* schedule, const std::string& zone, Problems& problems);

}  // namespace weir::core
