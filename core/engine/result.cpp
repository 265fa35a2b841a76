#include "core/engine/result.hpp"

#include <weir/values.hpp>

#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

double rounded(double seconds) { return std::round(seconds * 1000) / 1000; }

Json to_json(const DatasetResult& result, const std::string& name) {
  Json entry{{"name", name},
             {"status", result.error ? "failed" : "ok"},
             {"read", result.read.rows.load()},
             {"inserted", result.counts.inserted},
             {"updated", result.counts.updated},
             {"deleted", result.counts.deleted},
             {"rejected", result.rejected},
             {"bytes", result.read.bytes.load()},
             {"seconds", rounded(result.seconds)}};
  if (result.as_of != 0) entry["as_of"] = format_timestamp(result.as_of, true);
  if (result.error) entry["error"] = masked(result.error->what());
  return entry;
}

void add_source(Json& total, const Json& source) {
  for (const char* count : {"read", "inserted", "updated", "deleted", "rejected", "bytes"}) {
    total[count] = total.at(count).get<int64_t>() + source.at(count).get<int64_t>();
  }
  total["seconds"] = rounded(total.at("seconds").get<double>() + source.at("seconds").get<double>());
  if (source.contains("error") && !total.contains("error")) {
    total["status"] = "failed";
    total["error"] = source.at("name").get<std::string>() + ": " + source.at("error").get<std::string>();
  }
  total["sources"].push_back(source);
}

}  // namespace

void DatasetResult::add(const CommitTotals& commit) {
  counts += commit.counts;
  rejected += commit.rejected;
  last_commit = commit;
}

CommitTotals DatasetResult::take_totals() {
  const CommitTotals before = std::exchange(last_taken, last_commit);
  return {std::exchange(counts, {}), std::exchange(rejected, 0), last_commit.rows_read - before.rows_read,
          last_commit.bytes_read - before.bytes_read};
}

void DatasetResult::forget_uncommitted_reads() {
  read.rows = last_commit.rows_read;
  read.bytes = last_commit.bytes_read;
}

void DatasetResult::add(const DatasetResult& later) {
  read.rows += later.read.rows;
  read.bytes += later.read.bytes;
  read.stale = later.read.stale.load();
  counts += later.counts;
  rejected += later.rejected;
  std::ranges::copy(later.schema_changes, std::back_inserter(schema_changes));
  seconds += later.seconds;
  has_committed = has_committed || later.has_committed || later.in_doubt;
  error = later.error;
  mends = later.mends;
  needs_plain_reload = false;
}

bool moved_rows(const RunResult& run) {
  return std::ranges::any_of(run.datasets, [](const DatasetResult& one) {
    return one.counts.inserted + one.counts.updated + one.counts.deleted + one.rejected > 0;
  });
}

Json to_json(const RunResult& run) {
  Json datasets = Json::array();
  for (const DatasetResult& result : run.datasets) {
    const DatasetPlan& plan = *result.plan;
    if (plan.source->name.empty()) {
      datasets.push_back(to_json(result, plan.name));
      continue;
    }
    if (datasets.empty() || datasets.back().at("name") != plan.name)
      datasets.push_back(to_json(DatasetResult(), plan.name));
    add_source(datasets.back(), to_json(result, plan.source->name));
  }
  Json json{
      {"pipeline", run.pipeline}, {"status", run.ok() ? "ok" : "failed"}, {"seconds", rounded(run.seconds)}};
  if (run.error) json["error"] = masked(run.error->what());
  json["datasets"] = std::move(datasets);
  return json;
}

std::string first_error(const Json& run) {
  for (const Json& dataset : run.at("datasets")) {
    if (dataset.contains("error") && !run.contains("error"))
      return dataset.value("name", "") + ": " + dataset.value("error", "");
  }
  return run.value("error", "");
}

}  // namespace weir::core
