#include "core/report/status.hpp"

#include <ranges>

#include "core/engine/result.hpp"
#include "core/plan/follower_record.hpp"
#include "core/plan/rules.hpp"
#include "core/report/records.hpp"
#include "core/report/text_table.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

// Of each source that holds a log for the pipeline. `current_at` is when its datasets last had all of it.
Json lags_of(Session& session, const std::map<std::string, int64_t>& current_at) {
  Json lags = Json::array();
  for (const SourceEntry& source : session.manifest().sources) {
    if (!current_at.contains(source.name) || !source.plugin.component->extension<WeirLag>(WEIR_LAG)) continue;
    Json entry = source.name.empty() ? Json::object() : Json{{"source", source.name}};
    try {
      SourceHandle& handle = session.connections().source(source);
      const Handle::CancelScope scope(handle, session.manifest().name, session.cancellation());
      entry.update(log_sizes_of(handle));
      if (!entry.contains("bytes")) continue;
      entry["seconds"] =
          entry.at("bytes") == 0
              ? 0
              : std::max<int64_t>(0, now_micros() - current_at.at(source.name)) / micros_per_second;
    } catch (const Error& error) {
      entry["error"] = masked(error.what());
    }
    lags.push_back(std::move(entry));
  }
  return lags;
}

std::string lag_text(const Json& lag) {
  const std::string title = "the log" + (lag.contains("source") ? " of " + lag.value("source", "") : "");
  if (lag.contains("error"))
    return one_line(title + ": its lag is unknown: " + lag.value("error", "")) + "\n";
  return one_line(title) + ": " + with_separators(lag.at("bytes")) + " bytes and " +
         rough_duration(lag.at("seconds").get<int64_t>() * micros_per_second) + " behind" +
         (lag.contains("retained") ? "; the source keeps " + with_separators(lag.at("retained")) + " bytes"
                                   : "") +
         "\n";
}

std::vector<FollowerRecord> followers_of(Session& session) {
  std::vector<FollowerRecord> followers;
  for (const Scope& scope : session.scopes()) {
    if (is_follower_scope(scope)) followers.push_back(parse_follower(scope));
  }
  return followers;
}

// What the followers know of a dataset, which is newer than its state and its runs.
struct Followed {
  std::string phase;
  int64_t current_at = 0;
};

Followed followed(const std::vector<FollowerRecord>& followers, const Manifest& manifest,
                  const DatasetState& state) {
  Followed found;
  for (const FollowerRecord& follower : followers) {
    const StreamHealth& health = follower.health;
    if (!follower.is_alive() || !Filter{.datasets = follower.datasets}.has(manifest, state)) continue;
    const std::string group = group_id(state.group, state.source);
    if (const auto apart = health.apart.find(scope_name(state.dataset, state.source));
        apart != health.apart.end()) {
      found.phase = apart->second;
    } else if (health.current_at.contains(group) && is_selected(manifest, known_as(manifest, state))) {
      // Until its next record is due, its lag is taken to be what it was.
      found = {phase_name(Phase::current),
               health.current_at.at(group) +
                   std::clamp<int64_t>(now_micros() - follower.seen_at, 0, follower.seen_every)};
    }
  }
  return found;
}

Json status_of(const DatasetRecord& record, const DatasetState& state, const std::string& live_phase,
               int64_t checked) {
  const int64_t known_at = std::max(state.partial ? 0 : state.as_of, checked);
  Json entry = dataset_entry(record.dataset, record.source);
  entry["table"] = state.main_table() != nullptr ? Json(state.main_table()->table.full_name()) : Json();
  const char* stored_phase = record.last.contains("error") ? "failed" : phase_name(state.phase);
  entry["phase"] = live_phase.empty() ? stored_phase : live_phase;
  entry["lag_seconds"] = known_at != 0 ? Json(seconds_between(known_at, now_micros())) : Json();
  entry["position"] = state.position();
  entry["last_checked"] = instant_or_null(checked);
  entry["last_changed"] = instant_or_null(record.last_changed);
  entry["as_of"] = instant_or_null(state.as_of);
  entry["last_run"] = record.last;
  entry["rejected"] = record.rejected;
  entry["first_load_incomplete"] = state.partial.has_value();
  entry["incomplete_columns"] = state.incomplete_columns;
  return entry;
}

// Null if there is none.
Json following_of(const std::vector<FollowerRecord>& followers) {
  Json following;
  for (const FollowerRecord& follower : followers) {
    if (!follower.is_alive()) continue;
    const int64_t others = following.is_null() ? 0 : following.at("rows_per_second").get<int64_t>();
    following = {{"rows_per_second", others + follower.health.rows_per_second}};
  }
  return following;
}

std::string age_text(const Json& instant) {
  return instant.is_string() ? rough_duration(now_micros() - instant_in(instant)) + " ago" : "never";
}

std::string past_text(const Json& status) {
  constexpr size_t max_runs = 5;
  constexpr size_t max_months = 12;
  const auto table_of = [](const Json& entries, size_t most, const std::vector<std::string>& labels,
                           const std::vector<std::string>& counts) {
    std::vector<std::string> headings = labels;
    for (const auto& count : counts) headings.push_back(">" + count);
    TextTable table(headings);
    for (const Json& entry : entries | std::views::take(most)) {
      std::vector<std::string> cells;
      for (const auto& label : labels)
        cells.push_back(label == "run" ? age_text(entry.at("started_at")) : entry.value(label, ""));
      for (const auto& count : counts)
        cells.push_back(count == "seconds" ? std::format("{:.1f}", entry.value(count, 0.0))
                                           : with_separators(entry.at(count)));
      table.add(std::move(cells));
    }
    return "\n" + table.render();
  };
  return table_of(status.at("recent_runs"), max_runs, {"run", "status"},
                  {"rows", "inserted", "updated", "deleted", "rejected", "seconds"}) +
         table_of(status.at("months"), max_months, {"month"}, {"runs", "failed", "rows", "bytes"}) + "\n";
}

}  // namespace

Json log_sizes_of(SourceHandle& source) {
  Json sizes = Json::object();
  if (const auto bytes = source.lag()) sizes["bytes"] = *bytes;
  if (const auto bytes = sizes.empty() ? std::nullopt : source.retained()) sizes["retained"] = *bytes;
  return sizes;
}

Json read_status(Session& session, const Filter& filter, std::optional<std::chrono::microseconds> max_age) {
  Records past = read_records(session);
  const auto followers = followers_of(session);
  // One that has no state counts only while it keeps failing: it may have been dropped, or misspelt once.
  std::erase_if(past.datasets, [&](const auto& entry) {
    return !session.states().contains(entry.first) &&
           (entry.second.last_run < past.last_started || !entry.second.last.contains("error"));
  });
  for (const FollowerRecord& follower : followers) {
    for (const auto& [scope, phase] : follower.is_alive() ? follower.health.apart : StreamHealth().apart) {
      const Json parts = Json::parse(scope);
      past.datasets.try_emplace(scope, DatasetRecord{.dataset = parts.at(0), .source = parts.at(1)});
    }
  }
  Json datasets = Json::array();
  bool stale = false;
  std::map<std::string, int64_t> current_at;
  for (const auto& [scope, record] : past.datasets) {
    const DatasetState state = session.state_of(record.dataset, record.source);
    if (!filter.has(session.manifest(), state)) continue;
    const Followed live = followed(followers, session.manifest(), state);
    const int64_t checked = std::max({record.last_checked, live.current_at,
                                      record.last_run == 0 && !state.partial ? state.committed_at : 0});
    const bool is_left_out =
        state.generation > 0 && !is_selected(session.manifest(), known_as(session.manifest(), state));
    if (!state.group.empty() && !is_left_out) {
      // A first load that is under way has no time but that of its last commit.
      const int64_t since = std::max(state.as_of, checked);
      int64_t& least = current_at.try_emplace(record.source, INT64_MAX).first->second;
      least = std::min(least, since != 0 ? since : state.committed_at);
    }
    Json entry = status_of(record, state, live.phase, checked);
    if (is_left_out && live.phase.empty()) entry["phase"] = "not selected";
    if (is_left_out) entry["last_run"] = nullptr;
    entry["stale"] = max_age && !is_left_out && now_micros() - checked > max_age->count();
    stale = stale || entry.at("stale") == true;
    datasets.push_back(std::move(entry));
  }
  stale = stale || (max_age && datasets.empty());
  return {{"pipeline", session.manifest().name},
          {"status", stale ? "stale" : "ok"},
          {"last_run", past.recent_runs.empty() ? Json() : past.recent_runs.front()},
          {"last_success", instant_or_null(past.last_succeeded)},
          {"lag", lags_of(session, current_at)},
          {"following", following_of(followers)},
          {"datasets", datasets},
          {"recent_runs", past.recent_runs},
          {"recent_rejects", past.recent_rejects},
          {"months", past.months}};
}

std::string status_text(const Json& status) {
  const std::string pipeline = one_line(status.value("pipeline", ""));
  const Json& last_run = status.at("last_run");
  if (last_run.is_null() && status.at("datasets").empty()) return pipeline + ": no run has ended yet\n";
  TextTable table({"dataset", "phase", "last run", "position", "checked", "changed", ">read", ">inserted",
                   ">updated", ">deleted", ">rejected in all"});
  std::string notes;
  for (const Json& dataset : status.at("datasets")) {
    const std::string name = dataset_label(dataset);
    const Json last = dataset.at("last_run").is_null() ? Json::object() : dataset.at("last_run");
    std::vector<std::string> cells{
        name,
        dataset.at("phase"),
        last.value("status", ""),
        dataset.at("position").is_null() ? "" : dataset.value("position", ""),
        age_text(dataset.at("last_checked")) + (dataset.at("stale") == true ? " (stale)" : ""),
        age_text(dataset.at("last_changed"))};
    for (const char* count : {"read", "inserted", "updated", "deleted"})
      cells.push_back(with_separators(last.value(count, int64_t{0})));
    cells.push_back(with_separators(dataset.at("rejected")));
    table.add(std::move(cells));
    if (last.contains("error")) notes += one_line(name + ": " + last.value("error", "")) + "\n";
    if (dataset.at("first_load_incomplete") == true)
      notes += one_line(name) +
               ": its first load is incomplete, so the table has only some of the rows; a run carries on "
               "with it\n";
    for (const auto& column : text_list(dataset, "incomplete_columns")) {
      notes += one_line(name + ": column " + shown(column)) +
               " lacks its values in rows loaded before it was added; 'verify --repair' or --reload fills "
               "them in\n";
    }
  }
  notes += join(status.at("lag"), "", lag_text);
  if (const Json& following = status.at("following"); following.is_object())
    notes += "a follower is running, and streams " + with_separators(following.at("rows_per_second")) +
             " rows a second\n";
  if (last_run.is_null()) return table.render() + notes;
  const bool own_error =
      last_run.contains("error") && notes.find(one_line(last_run.value("error", ""))) == std::string::npos;
  return table.render() + notes + past_text(status) + pipeline + ": last run " +
         age_text(last_run.at("started_at")) + ", " + last_run.value("status", "") +
         (own_error ? ": " + one_line(last_run.value("error", "")) : "") + "\n";
}

}  // namespace weir::core
