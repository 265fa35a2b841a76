// Matches the manifest's rules against what the sources have.
#pragma once

#include "core/plan/dataset_plan.hpp"

namespace weir::core {

struct Shard {
  uint32_t index = 0;
  uint32_t count = 1;

  std::string text() const { return std::to_string(index) + "/" + std::to_string(count); }
};

// The command line's --dataset, --source and --shard. Empty lists match everything.
struct Filter {
  std::vector<std::string> datasets;
  std::vector<std::string> sources;
  std::set<std::string> exactly;  // If given, these names in place of `datasets`.
  std::set<std::string> except;   // Names that are left out, whatever else matches.
  bool adds_log_peers = false;    // Tables of a log that share a table with one of `datasets` count too.

  Shard shard;

  bool has(const SourceEntry& source) const;
  bool has(const Dataset& dataset) const;
  bool has(const Manifest& manifest, const DatasetState& state) const;
};

// What rules know a dataset as that was loaded before.
Dataset known_as(const Manifest& manifest, const DatasetState& state);

struct Discovery {
  // One for each selected dataset and source, by priority and name. Not yet described or filtered by name.
  std::vector<DatasetPlan> datasets;
  std::map<const SourceEntry*, std::vector<Dataset>> listings;
  // To commit, when `select.future` is false and the first match is not stored yet.
  std::optional<Scope> first_match;
};

// `use_state` adds what the target knows: the pipeline's own output, vanished tables and the first match.
Discovery discover(Session& session, const Filter& filter, bool use_state);

}  // namespace weir::core
