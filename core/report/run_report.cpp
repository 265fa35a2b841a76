#include "core/report/run_report.hpp"

#include <format>

#include "core/engine/stages.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/report/text_table.hpp"
#include "core/support/json.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

constexpr std::array count_names{"read", "inserted", "updated", "deleted", "rejected"};

std::vector<std::string> summary_row(const std::string& name, const Json& entry) {
  std::vector<std::string> cells{name, entry.at("status")};
  for (const char* count : count_names) cells.push_back(with_separators(entry.at(count)));
  cells.push_back(std::format("{:.1f}", entry.at("seconds").get<double>()));
  return cells;
}

Json column_to_json(const ColumnMapping& mapping) {
  const Column& column = mapping.column;
  const std::string origin = column.meta(WEIR_META_ORIGIN);
  Json entry{{"name", mapping.target_name},
             {"from", origin.empty() ? Json::array({column.name}) : Json::parse(origin)},
             {"source_type", column.meta(WEIR_META_NATIVE)},
             {"type", type_name(column.type)},
             {"target_type", mapping.target_type},
             {"key", column.key > 0}};
  if (column.metadata.contains(WEIR_META_NOTE)) entry["note"] = masked(column.meta(WEIR_META_NOTE));
  return entry;
}

Json dataset_to_json(const Manifest& manifest, const DatasetResult& result) {
  const DatasetPlan& plan = *result.plan;
  Json entry{{"name", plan.name}, {"status", result.error ? "failed" : "ok"}};
  if (!plan.source->name.empty()) entry["source"] = plan.source->name;
  entry["table"] = plan.main.table.full_name();
  if (result.error) {
    entry["error"] = masked(result.error->what());
    return entry;
  }
  Json stages = Json::array({plan.source->plugin.component->name});
  for (const StageSpec& stage : stages_of(plan)) stages.push_back(stage.plugin.component->name);
  stages.push_back(plugin_defaults::last_stage);
  stages.push_back(manifest.target.component->name);
  entry["stages"] = stages;
  entry["detect"] = plan.detect();
  if (plan.detector)
    entry["detector_options"] = Json::parse(masked(plan.detector->options.dump()), nullptr, false);
  const DatasetSettings& settings = plan.settings;
  entry.update({{"write", *settings.write},
                {"key", *settings.key},
                {"history", settings.history},
                {"store_changes", settings.store_changes},
                {"deletes", settings.deletes},
                {"priority", settings.priority}});
  if (!plan.dataset.note.empty() && (plan.dataset.flags & WEIR_DATASET_STALE) == 0)
    entry["note"] = plan.dataset.note;
  if (plan.is_renamed) entry["renamed_to"] = plan.dataset.full_name();
  if (!plan.detector_note.empty()) entry["detector_note"] = plan.detector_note;
  if (!result.reload_reason.empty()) entry[result.backfills ? "backfill" : "reload"] = result.reload_reason;
  entry["columns"] = Json::array();
  for (const auto& mapping : result.columns) entry["columns"].push_back(column_to_json(mapping));
  entry["new_tables"] = result.new_tables;
  entry["schema_changes"] = Json::array();
  for (const auto& [column, change, detail] : result.schema_changes) {
    entry["schema_changes"].push_back({{"column", column}, {"change", change}, {"detail", detail}});
  }
  return entry;
}

std::string dataset_text(const Json& dataset, bool done) {
  const auto text_of = [&](const char* name) { return one_line(dataset.value(name, "")); };
  std::string text = one_line(dataset_label(dataset)) + " -> " + text_of("table") + "\n";
  if (dataset.contains("error")) return text + "  refused: " + text_of("error") + "\n";
  text += "  stages: " + join(text_list(dataset, "stages"), " > ") + "\n  detect: " + text_of("detect");
  const Json options = dataset.value("detector_options", Json::object());
  for (const auto& [name, value] : options.items()) {
    if (!value.is_structured()) text += ", " + name + " " + one_line(plain_text(value));
  }
  if (dataset.contains("renamed_to"))
    text += "\n  note: the source has renamed it to " + text_of("renamed_to");
  for (const char* note : {"note", "detector_note"}) {
    if (dataset.contains(note)) text += "\n  note: " + text_of(note);
  }
  text += "\n  write: " + text_of("write");
  if (dataset.at("history") != false) text += ", with history";
  if (dataset.at("store_changes") == true) text += ", storing changes";
  if (dataset.at("deletes") != "hard") text += ", deletes " + text_of("deletes");
  text += "\n";
  if (dataset.contains("reload")) text += "  the next run loads it anew, since " + text_of("reload") + "\n";
  if (dataset.contains("backfill"))
    text += "  the next run backfills it, since " + text_of("backfill") + "\n";
  TextTable columns({"column", "from", "source type", "type", "target type", "key"}, "  ");
  for (const Json& column : dataset.at("columns")) {
    columns.add({column.at("name"), join(text_list(column, "from")), column.at("source_type"),
                 column.at("type"), column.at("target_type"), column.at("key") == true ? "key" : ""});
  }
  text += columns.render();
  for (const Json& column : dataset.at("columns")) {
    if (column.contains("note"))
      text += "  " + one_line("column " + shown(column.value("name", "")) + ": " + column.value("note", "")) +
              "\n";
  }
  const std::string prefix = done ? "  done: " : "  pending: ";
  for (const auto& table : text_list(dataset, "new_tables"))
    text += prefix + "create " + one_line(table) + "\n";
  for (const Json& change : dataset.at("schema_changes")) {
    text += prefix +
            one_line("column " + shown(change.value("column", "")) + " " + change.value("change", "") + " (" +
                     change.value("detail", "") + ")") +
            "\n";
  }
  return text;
}

}  // namespace

std::string run_summary(const Json& run) {
  TextTable table(
      {"dataset", "status", ">read", ">inserted", ">updated", ">deleted", ">rejected", ">seconds"});
  Json total{{"status", run.at("status")}, {"seconds", run.at("seconds")}};
  for (const Json& dataset : run.at("datasets")) {
    table.add(summary_row(dataset.at("name"), dataset));
    for (const Json& source : dataset.value("sources", Json::array()))
      table.add(summary_row("  " + source.value("name", ""), source));
    for (const char* count : count_names)
      total[count] = total.value(count, int64_t{0}) + dataset.at(count).get<int64_t>();
  }
  if (run.at("datasets").size() > 1) table.add(summary_row("total", total));
  return (run.at("datasets").empty() ? "" : table.render()) +
         std::format("{}: {} in {:.1f}s\n", one_line(run.value("pipeline", "")), run.value("status", ""),
                     run.at("seconds").get<double>());
}

Json plan_to_json(const Manifest& manifest, const RunResult& planned) {
  Json plan{{"pipeline", planned.pipeline}, {"status", planned.ok() ? "ok" : "failed"}};
  if (planned.error) plan["error"] = masked(planned.error->what());
  if (!planned.caveat.empty()) plan["caveat"] = planned.caveat;
  plan["datasets"] = Json::array();
  for (const DatasetResult& result : planned.datasets)
    plan["datasets"].push_back(dataset_to_json(manifest, result));
  return plan;
}

std::string plan_text(const Json& plan, bool done) {
  return join(plan.at("datasets"), "\n", [&](const Json& dataset) { return dataset_text(dataset, done); }) +
         (plan.contains("caveat") ? "\n" + one_line(plan.value("caveat", "")) + "\n" : "");
}

}  // namespace weir::core
