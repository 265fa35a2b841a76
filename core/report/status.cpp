#include "core/report/status.hpp"

#include "core/report/text_table.hpp"
#include "core/run/control_tables.hpp"

namespace weir::core {
namespace {

Json instant_or_null(int64_t micros) { return micros != 0 ? Json(format_timestamp(micros, true)) : Json(); }

// What the recorded runs say of one dataset of one source.
struct Record {
  std::string dataset;
  std::string source;
  int64_t last_run = 0;
  Json last;
  int64_t last_checked = 0;
  int64_t last_changed = 0;
  int64_t rejected = 0;
};

class RunLog {
 public:
  explicit RunLog(Session& session) {
    const Table table = runs_table().in(session.naming());
    session.with_target([&](TargetHandle& target) {
      const auto stored =
          target.component().extension<WeirScan>(WEIR_SCAN) ? target.describe(table) : std::nullopt;
      if (!stored) return;
      records.clear();
      target.scan(table, stored->select({"started_at", "status", "error", "datasets"}),
                  rows_of_pipeline(session.manifest().name), [&](const Batch& runs) {
                    for (size_t row = 0; row < runs.rows; ++row) add_run(runs, row);
                  });
    });
  }

  std::map<std::string, Record> records;  // By scope.
  Json last_run;

 private:
  void add_run(const Batch& runs, size_t row) {
    const int64_t started = parse_timestamp(runs[0].text(row), true).value_or(Micros()).value;
    if (started >= last_started_) {
      last_started_ = started;
      last_run = {{"started_at", instant_or_null(started)}, {"status", runs[1].text(row)}};
      if (!runs[2].is_null(row)) last_run["error"] = runs[2].text(row);
    }
    for (const Json& dataset : Json::parse(runs[3].bytes(row))) {
      if (!dataset.contains("sources")) add_result(dataset.at("name"), "", started, dataset);
      for (const Json& source : dataset.value("sources", Json::array()))
        add_result(dataset.at("name"), source.at("name"), started, source);
    }
  }

  void add_result(const std::string& dataset, const std::string& source, int64_t started,
                  const Json& result) {
    Record& record =
        records.try_emplace(scope_name(dataset, source), Record{.dataset = dataset, .source = source})
            .first->second;
    if (started >= record.last_run) {
      record.last_run = started;
      record.last = result;
      record.last.erase("name");
    }
    if (result.at("status") == "ok") record.last_checked = std::max(record.last_checked, started);
    if (result.at("inserted") != 0 || result.at("updated") != 0 || result.at("deleted") != 0)
      record.last_changed = std::max(record.last_changed, started);
    record.rejected += result.at("rejected").get<int64_t>();
  }

  int64_t last_started_ = 0;
};

std::string age_text(const Json& instant) {
  const auto parsed = instant.is_string() ? parse_timestamp(instant.get<std::string>(), true) : std::nullopt;
  return parsed ? rough_duration(now_micros() - parsed->value) + " ago" : "never";
}

}  // namespace

Json read_status(Session& session, const Filter& filter, std::optional<std::chrono::microseconds> max_age) {
  RunLog runs(session);
  // One that has no state counts only while it keeps failing: it may have been dropped, or misspelt once.
  const int64_t newest =
      runs.last_run.is_null()
          ? 0
          : parse_timestamp(runs.last_run.value("started_at", ""), true).value_or(Micros()).value;
  std::erase_if(runs.records, [&](const auto& entry) {
    return !session.states().contains(entry.first) &&
           (entry.second.last_run < newest || entry.second.last.at("status") == "ok");
  });
  for (const auto& [scope, state] : session.states())
    runs.records.try_emplace(scope, Record{.dataset = state.dataset, .source = state.source});

  Json datasets = Json::array();
  bool stale = false;
  for (const auto& [scope, record] : runs.records) {
    const DatasetState state = session.state_of(record.dataset, record.source);
    if (!filter.has(state)) continue;
    const int64_t checked = std::max(record.last_checked, record.last_run == 0 ? state.committed_at : 0);
    Json entry{{"name", record.dataset}};
    if (!record.source.empty()) entry["source"] = record.source;
    entry["table"] = state.main_table() != nullptr ? Json(state.main_table()->table.full_name()) : Json();
    const auto position = state.position();
    entry["position"] = position ? Json(*position) : Json();
    entry["last_checked"] = instant_or_null(checked);
    entry["last_changed"] = instant_or_null(record.last_changed);
    entry["as_of"] = instant_or_null(state.as_of);
    entry["last_run"] = record.last;
    entry["rejected"] = record.rejected;
    entry["incomplete_columns"] = state.incomplete_columns;
    entry["stale"] = max_age && now_micros() - checked > max_age->count();
    stale = stale || entry.at("stale") == true;
    datasets.push_back(std::move(entry));
  }
  stale = stale || (max_age && datasets.empty());
  return {{"pipeline", session.manifest().name},
          {"status", stale ? "stale" : "ok"},
          {"last_run", runs.last_run},
          {"datasets", datasets}};
}

std::string status_text(const Json& status) {
  const std::string pipeline = one_line(status.value("pipeline", ""));
  const Json& last_run = status.at("last_run");
  if (last_run.is_null() && status.at("datasets").empty()) return pipeline + ": it has not run yet\n";
  TextTable table({"dataset", "last run", "position", "checked", "changed", ">read", ">inserted", ">updated",
                   ">deleted", ">rejected in all"});
  std::string notes;
  for (const Json& dataset : status.at("datasets")) {
    const std::string name = dataset.value("name", "") +
                             (dataset.contains("source") ? " (" + dataset.value("source", "") + ")" : "");
    const Json last = dataset.at("last_run").is_null() ? Json::object() : dataset.at("last_run");
    std::vector<std::string> cells{
        name, last.value("status", ""), dataset.at("position").is_null() ? "" : dataset.value("position", ""),
        age_text(dataset.at("last_checked")) + (dataset.at("stale") == true ? " (stale)" : ""),
        age_text(dataset.at("last_changed"))};
    for (const char* count : {"read", "inserted", "updated", "deleted"})
      cells.push_back(with_separators(last.value(count, int64_t{0})));
    cells.push_back(with_separators(dataset.at("rejected")));
    table.add(std::move(cells));
    if (last.contains("error")) notes += one_line(name + ": " + last.value("error", "")) + "\n";
    for (const auto& column : text_list(dataset, "incomplete_columns")) {
      notes += one_line(name + ": column " + shown(column)) +
               " lacks its values in rows loaded before it was added; --reload fills them in\n";
    }
  }
  if (last_run.is_null()) return table.render() + notes;
  const bool own_error =
      last_run.contains("error") && notes.find(one_line(last_run.value("error", ""))) == std::string::npos;
  return table.render() + notes + pipeline + ": last run " + age_text(last_run.at("started_at")) + ", " +
         last_run.value("status", "") + (own_error ? ": " + one_line(last_run.value("error", "")) : "") +
         "\n";
}

}  // namespace weir::core
