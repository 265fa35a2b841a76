// One attempt at one dataset of one source, from its stored state to its last commit.
#pragma once

#include "core/run/writer.hpp"

namespace weir::core {

struct RunOptions {
  Mode mode = Mode::run;
  bool reload = false;
  bool force = false;
  std::optional<std::pair<std::string, std::string>> range;  // An empty end is open.
  int64_t now = 0;
  std::string run_id;
  uint32_t max_parts = 1;
  std::optional<DatasetState> assumed_state;  // To plan with, in place of the stored one.
};

// The other datasets, and the other sources, that write a dataset's table.
struct Turn {
  std::vector<const DatasetPlan*> all;  // In the order in which they commit, the dataset included.

  // Of the datasets of one source, the first replaces that source's rows in a reload.
  bool leads(const DatasetPlan& plan) const;
};

void run_job(Session& session, Connections& connections, const DatasetPlan& plan, const Turn& turn,
             const RunOptions& options, DatasetResult& result);

// The JSON that a dataset's stages are opened with.
Json stage_settings(const Session& session, const DatasetPlan& plan, const RunOptions& options);
// The detector and the transforms, in their places.
std::vector<StageSpec> stages_of(const DatasetPlan& plan);

}  // namespace weir::core
