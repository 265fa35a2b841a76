// What a run, or a plan, found and did.
#pragma once

#include <deque>

#include "core/engine/reader.hpp"

namespace weir::core {

struct SchemaChange {
  std::string column;
  std::string change;
  std::string detail;
};

struct ColumnMapping {
  Column column;  // As it leaves the transforms.
  std::string target_name;
  std::string target_type;
};

// What one commit adds to a dataset's result.
struct CommitTotals {
  Counts counts;
  int64_t rejected = 0;
  int64_t rows_read = 0;  // See Commit.
  int64_t bytes_read = 0;
};

// A commit that failed, but may have taken effect. It has if this is the stored state.
struct InDoubtCommit {
  std::string document;
  CommitTotals totals;
};

struct DatasetResult {
  enum class Progress : uint8_t { waiting, running, over };

  const DatasetPlan* plan = nullptr;
  std::atomic<Progress> progress = Progress::waiting;
  std::atomic<bool> was_loaded = false;  // So that it reads less than all, if it is incremental.
  ReadTotals read;
  // Of what was committed.
  Counts counts;
  int64_t rejected = 0;
  std::vector<SchemaChange> schema_changes;
  double seconds = 0;
  int64_t as_of = 0;  // Of a stream, which may be behind the time at which its part of a run began.
  std::optional<Error> error;

  // From planning.
  std::vector<ColumnMapping> columns;
  std::vector<std::string> new_tables;
  std::string reload_reason;
  bool backfills = false;           // For that reason, in place of a reload.
  bool mends = false;               // See Start::mends.
  bool awaits_sweep = false;        // See SharedReload.
  bool needs_plain_reload = false;  // That has failed under --reload, which must not depend on the log.

  std::optional<InDoubtCommit> in_doubt;
  CommitTotals last_commit;
  CommitTotals last_taken;
  bool has_committed = false;

  void add(const CommitTotals& commit);
  // What has been committed since this was last called.
  CommitTotals take_totals();
  // Before another attempt, which reads again what was not committed.
  void forget_uncommitted_reads();
  // Adds what a later pass of the same run did.
  void add(const DatasetResult& later);
};

struct RunResult {
  std::string pipeline;
  std::string id;
  int64_t started_at = 0;
  double seconds = 0;
  std::optional<Error> error;  // Of the pipeline as a whole.
  std::string caveat;
  std::vector<DatasetPlan> plans;
  std::deque<DatasetResult> datasets;

  bool ok() const {
    return !error &&
           std::ranges::none_of(datasets, [](const DatasetResult& one) { return one.error.has_value(); });
  }
};

// To the millisecond, of two times in microseconds.
inline double seconds_between(int64_t start, int64_t end) {
  return std::round(static_cast<double>(std::max<int64_t>(0, end - start)) / 1e3) / 1e3;
}

// Whether any dataset's commits changed a table.
bool moved_rows(const RunResult& run);

// The output of `weir run --json`, in which a dataset's sources are summed.
Json to_json(const RunResult& run);
// From that JSON: the run's own error, else that of its first dataset that failed, else "".
std::string first_error(const Json& run);

}  // namespace weir::core
