#include <format>

#include "core/report/records.hpp"
#include "core/support/names.hpp"
#include "tools/weir/serve/served_pipeline.hpp"

namespace weir::cli {
namespace {

std::string metric_label(const char* name, const std::string& value) {
  using core::replace_all;
  return std::format(
      R"({}="{}")", name,
      replace_all(replace_all(replace_all(value, "\\", R"(\\)"), "\"", R"(\")"), "\n", R"(\n)"));
}

class Metrics {
 public:
  // A text is an instant. Null is left out.
  void add(const std::string& name, const char* help, const std::string& labels, const Json& value) {
    if (value.is_null()) return;
    std::string& text = families_[name];
    if (text.empty())
      text = std::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    text += std::format("weir_{}{{{}}} {}\n", name, labels,
                        value.is_string() ? format_decimal(core::instant_in(value), 6) : value.dump());
  }

  std::string text() const {
    return join(families_, "", [](const auto& family) { return family.second; });
  }

 private:
  std::map<std::string, std::string> families_;
};

void add_dataset(Metrics& metrics, const std::string& pipeline, const Json& dataset) {
  const std::string labels = pipeline + "," + metric_label("dataset", dataset.at("name")) + "," +
                             metric_label("source", dataset.value("source", ""));
  metrics.add("dataset_failed", "Whether its last run failed.", labels,
              dataset.at("status") == "failed" ? 1 : 0);
  metrics.add("dataset_checked_timestamp_seconds", "When a run last brought it up to date.", labels,
              dataset.value("last_checked", Json()));
  metrics.add("dataset_lag_seconds", "The time since it was last known to be up to date.", labels,
              dataset.value("lag_seconds", Json()));
  if (dataset.contains("phase"))
    metrics.add("dataset_phase", "1 for the phase that it is in.",
                labels + "," + metric_label("phase", dataset.at("phase")), 1);
  metrics.add("dataset_rejected_rows", "Its rows in _weir_rejects.", labels,
              dataset.value("rejected", Json()));
  for (const char* count : {"read", "inserted", "updated", "deleted"})
    metrics.add("dataset_last_run_rows", "The rows of its last run.",
                labels + "," + metric_label("count", count), dataset.value(count, Json()));
}

}  // namespace

std::string metrics_text(const Json& pipelines) {
  Metrics metrics;
  std::set<std::string> seen;
  for (const Json& view : pipelines) {
    if (!seen.insert(view.at("name")).second) continue;
    const std::string own = metric_label("pipeline", view.at("name"));
    for (const char* state : {"waiting", "running", "ok", "failed", "invalid"})
      metrics.add("pipeline_state", "1 for the state that it is in.",
                  own + "," + metric_label("state", state), view.at("state") == state ? 1 : 0);
    for (const auto& [status, count] : view.at("run_counts").items())
      metrics.add("runs_total", "Runs since the server started.", own + "," + metric_label("status", status),
                  count);
    metrics.add("last_success_timestamp_seconds", "When its last good run ended.", own,
                view.at("last_success"));
    metrics.add("next_run_timestamp_seconds", "When its next run is due.", own, view.at("next_run"));
    if (!view.at("runs").empty())
      metrics.add("last_run_duration_seconds", "How long its last run took.", own,
                  view.at("runs").front().at("seconds"));
    metrics.add("streamed_rows_per_second", "The changes that it has committed lately.", own,
                view.at("rows_per_second"));
    for (const Json& lag : view.at("lag")) {
      const std::string labels = own + "," + metric_label("source", lag.value("source", ""));
      metrics.add("lag_bytes", "The log that it has not let the source free.", labels,
                  lag.value("bytes", Json()));
      metrics.add("retained_log_bytes", "All the log that the source keeps on its account.", labels,
                  lag.value("retained", Json()));
      metrics.add("lag_seconds", "How far it is behind that log.", labels, lag.value("seconds", Json()));
    }
    for (const Json& dataset : view.at("datasets")) add_dataset(metrics, own, dataset);
  }
  return metrics.text();
}

}  // namespace weir::cli
