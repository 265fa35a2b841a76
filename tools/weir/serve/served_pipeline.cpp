#include "tools/weir/serve/served_pipeline.hpp"

#include "core/engine/result.hpp"
#include "core/report/records.hpp"
#include "core/report/text_table.hpp"
#include "core/support/secrets.hpp"

namespace weir::cli {
namespace {

// What the target says of each dataset, with the run under way laid over it.
Json datasets_in_view(const ServedPipeline& served) {
  std::map<std::string, Json> datasets;
  for (Json entry : served.status.value("datasets", Json::array())) {
    entry["status"] = "waiting";
    if (const Json last = entry.at("last_run"); last.is_object()) {
      const Json rejected_in_all = entry.at("rejected");
      entry.update(last);
      entry["rejected"] = rejected_in_all;
    }
    entry.erase("last_run");
    // It has grown since.
    const int64_t known_at =
        std::max(core::instant_in(entry.at("as_of")), core::instant_in(entry.at("last_checked")));
    if (entry.at("lag_seconds").is_number())
      entry["lag_seconds"] = core::seconds_between(known_at, now_micros());
    datasets[core::dataset_label(entry)] = entry;
  }
  if (served.progress.is_object()) {
    for (const Json& entry : served.progress.at("datasets")) {
      Json& shown = datasets.try_emplace(core::dataset_label(entry), Json::object()).first->second;
      for (const char* former : {"inserted", "updated", "deleted", "error"}) {
        if (!served.is_following) shown.erase(former);
      }
      if (entry.at("status") != "failed") shown.erase("error");
      shown.update(entry);
    }
  }
  Json list = Json::array();
  for (auto& [label, entry] : datasets) list.push_back(std::move(entry));
  return list;
}

}  // namespace

Json view_of(const ServedPipeline& served, std::optional<int64_t> due) {
  std::vector<Json> runs = served.status.value("recent_runs", Json::array());
  runs.insert(runs.end(), served.unrecorded_runs.begin(), served.unrecorded_runs.end());
  std::ranges::sort(runs, std::greater(),
                    [](const Json& run) { return core::instant_in(run.at("started_at")); });
  const auto failure = std::ranges::find_if(runs, [](const Json& run) { return run.contains("error"); });
  std::string state = runs.empty() ? "waiting" : runs.front().value("status", "");
  if (!served.fault().empty()) state = "invalid";
  if (served.running) state = "running";
  const Json live = served.is_following && served.progress.is_object() ? served.progress : Json::object();
  if (served.is_following) state = live.value("ok", true) ? "running" : "failed";
  const Json lag = live.value("lag", Json::array());
  return {{"name", served.outline.name.empty() ? printable(served.file) : served.outline.name},
          {"description", core::masked(served.outline.description)},
          {"tags", served.outline.tags},
          {"state", state},
          {"problem", served.fault().empty() ? served.status_error : served.fault()},
          {"schedule", served.outline.schedule.text},
          {"after", served.outline.schedule.after},
          {"next_run", core::instant_or_null(due.value_or(0))},
          {"last_start", core::instant_or_null(served.scheduled.last_start.value_or(0))},
          {"last_success", core::instant_or_null(served.scheduled.last_success.value_or(0))},
          {"last_failure", failure != runs.end() ? *failure : Json()},
          {"stages", served.stages},
          {"run_counts", served.run_counts},
          {"runs", runs},
          {"lag", lag.empty() ? served.status.value("lag", Json::array()) : lag},
          {"rows_per_second", live.value("rows_per_second", Json())},
          {"months", served.status.value("months", Json::array())},
          {"rejects", served.status.value("recent_rejects", Json::array())},
          {"datasets", datasets_in_view(served)}};
}

}  // namespace weir::cli
