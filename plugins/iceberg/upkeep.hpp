// Keeps a table quick to read, and removes the snapshots and files that it no longer needs.
#pragma once

#include "plugins/iceberg/lake.hpp"

namespace weir::iceberg {

enum class Effort : uint8_t {
  as_needed,  // Little enough to do between commits.
  thorough,
};

struct Retention {
  size_t snapshots = 0;
  std::chrono::microseconds grace{};  // For the readers of a snapshot that was replaced.
};

// Joins small files and manifests, and takes the deletes into the data. The rows stay the same.
// This and the next change `table` to what they committed, or give nothing if another commit came first.
std::optional<Chores> compact(Lake& lake, const Table& name, Metadata& table, Effort effort);
std::optional<Chores> expire_snapshots(Lake& lake, const Table& name, Metadata& table, Retention retention,
                                       Effort effort);
// Only those that are older than `orphan_age`, since a commit that is under way has such files too.
int64_t remove_orphans(Lake& lake, const Metadata& table);
// Of a table that was dropped.
void remove_all_files(Lake& lake, const Metadata& table);

}  // namespace weir::iceberg
