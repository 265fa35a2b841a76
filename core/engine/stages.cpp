#include "core/engine/stages.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/local_time.hpp"

namespace weir::core {

namespace {

Json types_of(const DatasetPlan& plan) { return plan.settings.source.types_of(plan.source->plugin); }

// Whether they do more than the source has done itself.
bool overrides_types(const DatasetPlan& plan) {
  const Json types = types_of(plan);
  const Schema& columns = plan.dataset.columns;
  return std::ranges::any_of(types.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    return columns.has(entry.first)
               ? find_type(entry.second.template get<std::string>()) != columns.named(entry.first).type
               : entry.first.starts_with("all ");
  });
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(RunSettings, dataset, source, now, timezone, utc_offset,
                                                  reload, repair, force, planning, commits, loaded,
                                                  first_load, resumed, may_be_archive, incremental, feed,
                                                  backfills, mends, shared, turn, lists_unseen, key_ranges,
                                                  plain_types, retypes, transformed, takes_changes,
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
           .plain_types = plan.plain_types && !options.retypes,
           .retypes = options.retypes,
           .transformed = !plan.settings.transforms.empty() || overrides_types(plan),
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

std::vector<StageSpec> running_stages(Registry& registry, const DatasetPlan& plan,
                                      const std::optional<StageSpec>& last) {
  const auto own = [&](const char* id, const char* name, Json options = Json::object()) {
    return StageSpec{id, {&registry.find(WEIR_TRANSFORM, name), std::move(options)}};
  };
  std::vector<StageSpec> stages = stages_of(plan);
  const bool ends_with_detector = plan.detector && plan.detector->component->can(WEIR_STAGE_AFTER_TRANSFORMS);
  if (last)
    stages.insert(stages.end() - (ends_with_detector ? 1 : 0),
                  own(type_stage_id, plugin_defaults::type_chooser));
  if (const Json types = types_of(plan); !types.empty()) {
    stages.insert(stages.begin() + (plan.detector && !ends_with_detector ? 1 : 0),
                  own("overrides", plugin_defaults::type_overrider, {{"types", types}}));
  }
  if (last) stages.push_back(*last);
  for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
    if (!stage->plugin.component->can(WEIR_EXTENDED_TYPES))
      stage = stages.insert(stage, own("lowering", plugin_defaults::type_lowerer)) + 1;
  }
  return stages;
}

StageSpec last_stage(Registry& registry) {
  return {last_stage_id, {&registry.find(WEIR_TRANSFORM, plugin_defaults::last_stage)}};
}

}  // namespace weir::core
