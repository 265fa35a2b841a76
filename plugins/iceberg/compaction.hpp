// Joins a table's small files and manifests, and takes its deletes into the data. The rows stay the same.
#pragma once

#include "plugins/iceberg/lake.hpp"

namespace weir::iceberg {

enum class Effort : uint8_t {
  as_needed,  // Little enough to do between commits.
  thorough,
};

// Changes `table` to what it committed. Nothing if another commit came first.
std::optional<Chores> compact(Lake& lake, const Table& name, Metadata& table, Effort effort);

}  // namespace weir::iceberg
