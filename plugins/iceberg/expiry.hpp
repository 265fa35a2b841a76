// Removes old snapshots, and the files that no snapshot has.
#pragma once

#include "plugins/iceberg/compaction.hpp"

namespace weir::iceberg {

struct Retention {
  size_t snapshots = 0;
  std::chrono::microseconds grace{};  // For the readers of a snapshot that was replaced.
};

// Changes `table` to what it committed. Nothing if another commit came first.
std::optional<Chores> expire_snapshots(Lake& lake, const Table& name, Metadata& table, Retention retention,
                                       Effort effort);
// Only those that are older than `orphan_age`, since a commit that is under way has such files too.
int64_t remove_orphans(Lake& lake, const Metadata& table);
// Of a table that was dropped.
void remove_all_files(Lake& lake, const Metadata& table);

}  // namespace weir::iceberg
