#include "core/engine/stages.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/local_time.hpp"

namespace weir::core {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(RunSettings, dataset, source, now, timezone, utc_offset,
                                                  reload, repair, force, planning, commits, loaded,
                                                  first_load, resumed, may_be_archive, incremental, feed,
                                                  backfills, mends, shared, turn, transformed, takes_changes,
                                                  target_clears, target_scans, debug)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Sweep::Turn, folder, keeps_values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Sweep, turns, is_needed, refusal)

std::string StageSettings::dump() const {
  Json json = dataset;
  json["run"] = run;
  json["run"]["range"] = run.range ? Json::array({run.range->first, run.range->second}) : Json();
  if (run.peers) json["run"]["peers"] = *run.peers;
  json["run"]["sweep"] = run.sweep ? Json(*run.sweep) : Json();
  return json.dump();
}

StageSettings stage_settings(const Session& session, const DatasetPlan& plan, const RunOptions& options) {
  const Manifest& manifest = session.manifest();
  const auto takes_changes = [](const PluginUse& step) { return step.component->can(WEIR_STAGE_CHANGES); };
  return {plan.settings,
          {.dataset = plan.name,
           .source = plan.source->name,
           .now = options.now,
           .timezone = manifest.timezone,
           .utc_offset = manifest.timezone == "UTC" ? 0 : least_utc_offset(now_micros(), manifest.timezone),
           .repair = options.repair,
           .force = options.force,
           .range = options.range,
           .planning = options.mode != Mode::run,
           .commits = options.mode == Mode::run && !manifest.debug.stop_after_staging,
           .incremental = !plan.fingerprint.is_null(),
           .feed = (plan.dataset.flags & WEIR_DATASET_FEED) != 0,
           .backfills = plan.backfills(),
           .shared = plan.shared,
           .transformed = !plan.settings.transforms.empty(),
           .takes_changes = std::ranges::all_of(plan.settings.transforms, takes_changes),
           .target_clears = manifest.target.component->can(WEIR_TARGET_CLEAR),
           .target_scans = manifest.target.component->can_scan(),
           .debug = manifest.debug}};
}

std::vector<StageSpec> stages_of(const DatasetPlan& plan) {
  std::vector<StageSpec> stages;
  for (const PluginUse& transform : plan.settings.transforms) {
    stages.push_back(
        {"transform " + std::to_string(stages.size() + 1) + " " + transform.component->name, transform});
  }
  if (const auto& detector = plan.detector) {
    const auto place = detector->component->can(WEIR_STAGE_AFTER_TRANSFORMS) ? stages.end() : stages.begin();
    stages.insert(place, {"detector " + detector->component->name, *detector});
  }
  return stages;
}

StageSpec last_stage(Registry& registry) {
  return {last_stage_id, {&registry.find(WEIR_TRANSFORM, plugin_defaults::last_stage)}};
}

}  // namespace weir::core
