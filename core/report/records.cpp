#include "core/report/records.hpp"

#include "core/engine/control_tables.hpp"
#include "core/engine/result.hpp"
#include "core/support/local_time.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

constexpr size_t runs_shown = 30;
constexpr size_t rejects_shown = 20;

class RecordReader {
 public:
  RecordReader(Session& session, TargetHandle& target) : session_(session), target_(target) {}

  Records read() {
    for (const auto& [scope, state] : session_.states()) record_of(state.dataset, state.source);
    read_runs();
    read_results();
    read_rejects();
    return std::move(records_);
  }

 private:
  using Row = std::vector<std::string>;  // Text forms, with "" for NULL.

  // The pipeline's rows, or those of them in which `column` has one of `values`.
  void scan(const ControlTable& control, const std::vector<std::string>& names,
            const std::function<void(const Row&)>& visit, const char* column = nullptr,
            const std::set<std::string>& values = {}) {
    const Table table = control.in(session_.naming());
    const auto stored = target_.component().can_scan() ? target_.describe(table) : std::nullopt;
    if (!stored || (column != nullptr && values.empty())) return;
    Match match = rows_of_pipeline(session_.manifest().name);
    if (column != nullptr) {
      match.columns.push_back(stored->named(column));
      BatchBuilder rows(match.columns);
      for (const auto& value : values) rows.append_row({session_.manifest().name, value});
      match.rows = rows.finish();
    }
    target_.scan(table, stored->select(names), match, [&](const Batch& batch) {
      Row row(names.size());
      for (size_t at = 0; at < batch.rows; ++at) {
        for (size_t i = 0; i < row.size(); ++i) row[i] = batch[i].is_null(at) ? "" : batch[i].text(at);
        visit(row);
      }
    });
  }

  DatasetRecord& record_of(const std::string& dataset, const std::string& source) {
    return records_.datasets
        .try_emplace(scope_name(dataset, source), DatasetRecord{.dataset = dataset, .source = source})
        .first->second;
  }

  void read_runs() {
    const std::vector<std::string> names{"run",   "started_at", "finished_at", "status",  "error",   "rows",
                                         "bytes", "inserted",   "updated",     "deleted", "rejected"};
    constexpr size_t first_count = 5;
    const auto count = [](const std::string& text) { return parse_number<int64_t>(text).value_or(0); };
    std::multimap<int64_t, Row, std::greater<>> newest;
    std::map<std::string, std::array<int64_t, 4>, std::greater<>> months;
    scan(control_tables().runs, names, [&](const Row& row) {
      const int64_t started = instant_in(row[1]);
      runs_.emplace_back(started, row[0]);
      newest.emplace(started, row);
      if (newest.size() > runs_shown) newest.erase(std::prev(newest.end()));
      if (row[3] == "ok") records_.last_succeeded = std::max(records_.last_succeeded, instant_in(row[2]));
      auto& [runs, failed, rows, bytes] =
          months[format_timestamp(to_wall_clock(started, session_.manifest().timezone), false).substr(0, 7)];
      ++runs;
      failed += row[3] == "ok" ? 0 : 1;
      rows += count(row[first_count]);
      bytes += count(row[first_count + 1]);
    });
    for (const auto& [started, row] : newest) {
      records_.last_started = std::max(records_.last_started, started);
      Json run{{"started_at", instant_or_null(started)},
               {"status", row[3]},
               {"seconds", seconds_between(started, instant_in(row[2]))}};
      for (size_t i = first_count; i < row.size(); ++i) run[names[i]] = count(row[i]);
      if (!row[4].empty()) run["error"] = row[4];
      records_.recent_runs.push_back(std::move(run));
    }
    for (const auto& [month, totals] : months)
      records_.months.push_back({{"month", month},
                                 {"runs", totals[0]},
                                 {"failed", totals[1]},
                                 {"rows", totals[2]},
                                 {"bytes", totals[3]}});
  }

  // The runs' details are large, so they are read from the newest back, and only as far as is needed.
  void read_results() {
    std::ranges::sort(runs_, std::greater());
    std::set<std::string> wanted;
    for (const auto& [scope, state] : session_.states()) wanted.insert(state.run_id());
    size_t done = 0;
    const auto is_open = [&](const auto& entry) {
      // A dataset that never had a row would have every run read. Its last commit's run is read in any case.
      constexpr size_t furthest_back = 250;
      const DatasetRecord& record = records_.datasets.at(entry.first);
      return record.last_checked == 0 || (record.last_changed == 0 && done < furthest_back);
    };
    while (done < runs_.size() && (done == 0 || std::ranges::any_of(session_.states(), is_open))) {
      for (const size_t end = std::min(runs_.size(), (done * 8) + 4); done < end; ++done)
        wanted.insert(runs_[done].second);
      scan(
          control_tables().runs, {"started_at", "datasets"},
          [&](const Row& row) { add_results(instant_in(row[0]), Json::parse(row[1])); }, "run",
          std::exchange(wanted, {}));
    }
  }

  void add_results(int64_t started, const Json& datasets) {
    for (const Json& dataset : datasets) {
      for (const Json& result : dataset.value("sources", Json::array({dataset}))) {
        DatasetRecord& record =
            record_of(dataset.at("name"), dataset.contains("sources") ? result.value("name", "") : "");
        if (started >= record.last_run) {
          record.last_run = started;
          record.last = result;
          record.last.erase("name");
        }
        if (result.at("status") == "ok")
          record.last_checked = std::max(record.last_checked,
                                         result.contains("as_of") ? instant_in(result.at("as_of")) : started);
        if (result.at("inserted") != 0 || result.at("updated") != 0 || result.at("deleted") != 0)
          record.last_changed = std::max(record.last_changed, started);
      }
    }
  }

  void read_rejects() {
    constexpr size_t max_record_bytes = 500;
    std::map<std::pair<std::string, std::string>, int64_t> counts;
    std::set<std::string> newest;
    scan(control_tables().rejects, {"dataset", "source", "rejected_at"}, [&](const Row& row) {
      ++counts[{row[0], row[1]}];
      newest.insert(row[2]);
      if (newest.size() > rejects_shown) newest.erase(newest.begin());
    });
    for (const auto& [of, count] : counts) record_of(of.first, of.second).rejected = count;
    std::multimap<std::string, Json, std::greater<>> rows;
    scan(
        control_tables().rejects, {"dataset", "source", "rejected_at", "place", "reason", "record"},
        [&](const Row& row) {
          Json entry = dataset_entry(row[0], row[1]);
          entry.update({{"rejected_at", instant_or_null(instant_in(row[2]))},
                        {"place", row[3]},
                        {"reason", row[4]},
                        {"record", cut_to(masked(row[5]), max_record_bytes)}});
          rows.emplace(row[2], std::move(entry));
          if (rows.size() > rejects_shown) rows.erase(std::prev(rows.end()));
        },
        "rejected_at", newest);
    for (auto& [time, entry] : rows) records_.recent_rejects.push_back(std::move(entry));
  }

  Session& session_;
  TargetHandle& target_;
  Records records_;
  std::vector<std::pair<int64_t, std::string>> runs_;  // When each started, and its id.
};

}  // namespace

Records read_records(Session& session) {
  Records records;
  session.naming();
  session.with_target([&](TargetHandle& target) { records = RecordReader(session, target).read(); });
  return records;
}

}  // namespace weir::core
