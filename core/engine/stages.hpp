// The stages that a dataset passes through, and the settings that they are opened with.
#pragma once

#include "core/engine/reader.hpp"
#include "core/engine/start.hpp"

namespace weir::core {

// The member "run" of WeirOpen.settings. plugin.h specifies each of these, under the same name.
struct RunSettings {
  std::string dataset;
  std::string source;
  int64_t now = 0;
  std::string timezone;
  int64_t utc_offset = 0;
  bool reload = false;
  bool repair = false;
  bool force = false;
  std::optional<std::pair<std::string, std::string>> range;
  bool planning = false;
  bool commits = false;
  bool loaded = false;
  bool first_load = false;
  bool resumed = false;
  bool may_be_archive = false;
  bool incremental = false;
  bool feed = false;
  bool backfills = false;
  bool mends = false;
  bool shared = false;
  std::optional<std::vector<Json>> peers;
  std::string turn;
  std::optional<Sweep> sweep;
  bool lists_unseen = false;
  std::string key_ranges;
  bool plain_types = false;
  bool retypes = false;
  bool transformed = false;
  bool takes_changes = false;
  bool target_clears = false;
  bool target_scans = false;
  Debug debug;
};

struct StageSettings {
  DatasetSettings dataset;
  RunSettings run;

  // For WeirOpen.settings.
  std::string dump() const;
};

// As for a dataset that has no state. A job fills in the rest.
StageSettings stage_settings(const Session& session, const DatasetPlan& plan, const RunOptions& options);

// The detector and the transforms, in their places.
std::vector<StageSpec> stages_of(const DatasetPlan& plan);
// The same, with those that see to types in between. With `last`, the columns are given their stored types and
// passed on to that.
std::vector<StageSpec> running_stages(Registry& registry, const DatasetPlan& plan,
                                      const std::optional<StageSpec>& last);
// The one that follows them, and turns changes into writes.
StageSpec last_stage(Registry& registry);

}  // namespace weir::core
