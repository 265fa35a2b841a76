#include "core/schedule/hand_over.hpp"

#include "core/engine/run_record.hpp"
#include "core/plan/follower_record.hpp"
#include "core/support/log.hpp"

namespace weir::core {
namespace {

Json make_request(const Filter& filter, const RunOptions& options) {
  return {{"id", new_run_id()},
          {"from", this_process()},
          {"datasets", filter.datasets},
          {"sources", filter.sources},
          {"exactly", filter.exactly},
          {"reload", options.reload},
          {"repair", options.repair},
          {"force", options.force},
          {"now", options.now},
          {"range", options.range ? Json::array({options.range->first, options.range->second}) : Json()}};
}

// The scope of a live follower that has all of the filter's datasets, or the log that they may be read from.
std::optional<Scope> find_follower(Session& session, const Filter& filter) {
  for (const Scope& scope : session.scopes()) {
    const FollowerRecord record = is_follower_scope(scope) ? parse_follower(scope) : FollowerRecord();
    const bool has_them =
        scope.name == follower_scope(filter) || scope.name == follower_scope({.shard = filter.shard});
    const bool streams = !record.health.current_at.empty() || !record.health.apart.empty();
    if (!record.is_alive() || record.shard != filter.shard.text() || !(has_them || streams)) continue;
    if (record.manifest == session.manifest().public_version) return scope;
    if (streams)
      throw config_error(
          "a follower is running it by another version of the manifest; restart or stop that first");
  }
  return std::nullopt;
}

enum class Attendance : uint8_t { there, stopped, died };

// One look at the record.
Attendance attend(TargetHandle& target, const std::string& scope, FollowerRecord record, const Json& request,
                  Json& answer) {
  const bool is_ours = record.request == request;
  if (is_ours) answer = record.answer;
  if (answer.is_null() && !record.is_alive())
    return record.process > 0 ? Attendance::died : Attendance::stopped;
  const bool is_free = record.request.is_null() || record.request.value("from", Json()) == this_process();
  if (is_ours ? answer.is_null() : !is_free || !answer.is_null()) return Attendance::there;
  record.request = is_ours ? Json() : request;
  record.answer = nullptr;
  try {
    target.transact({record.to_scope(scope)});
  } catch (const Error&) {
    // The follower may have written it meanwhile.
    if (load_follower(target, scope).generation == record.generation) throw;
  }
  return Attendance::there;
}

// Null if the follower ends first.
Json hand_over(Session& session, const Scope& scope, const Json& request) {
  const std::string& name = session.manifest().name;
  log(WEIR_LOG_INFO,
      name +
          ": waiting for its follower, which makes this run, and goes on with it if this command is stopped");
  Json answer;
  FollowerRecord follower = parse_follower(scope);
  // One that dies is usually started again, and would then compete with this command.
  constexpr int64_t time_for_successor = 10 * micros_per_second;
  for (int64_t until = INT64_MAX; answer.is_null() && now_micros() < until;) {
    try {
      session.with_target([&](TargetHandle& target) {
        follower = load_follower(target, scope.name);
        const Attendance found = attend(target, scope.name, follower, request, answer);
        const int64_t grace = found == Attendance::died ? time_for_successor : 0;
        until = found == Attendance::there ? INT64_MAX : std::min(until, now_micros() + grace);
        target.let_go();
      });
    } catch (const Error& error) {
      // The follower keeps such a target to itself for as long as it loads a table.
      TargetHandle& target = session.connections().target();
      if (!target.component().can(WEIR_TARGET_ONE_WRITER) || !follower.is_running_here()) throw;
      target.let_go();
      log(WEIR_LOG_VERBOSE, name + ": " + error.what());
    }
    if (answer.is_null()) session.cancellation().sleep_for(std::chrono::milliseconds(500));
  }
  if (answer.is_null()) {
    log(WEIR_LOG_INFO, name + ": its follower has stopped, so this command makes the run");
    session.refresh_states();
  } else if (const std::string error = first_error(answer); !error.empty()) {
    log_error(name + ": " + error);
  }
  return answer;
}

}  // namespace

Json run_or_hand_over(Session& session, const Filter& filter, const RunOptions& options) {
  const int64_t started = now_micros();
  try {
    session.know_target();
    if (const auto scope = find_follower(session, filter)) {
      if (Json answer = hand_over(session, *scope, make_request(filter, options)); !answer.is_null())
        return answer;
    }
  } catch (const Refusal&) {
    throw;
  } catch (...) {
    const RunResult failed{.pipeline = session.manifest().name,
                           .seconds = seconds_between(started, now_micros()),
                           .error = current_error()};
    log_error(failed.pipeline + ": " + failed.error->what());
    return to_json(failed);
  }
  return to_json(*run_pipeline(session, filter, options));
}

void add_part(Json& run, const Json& part) {
  if (run.is_null()) {
    run = part;
    return;
  }
  if (part.at("status") != "ok") run["status"] = part.at("status");
  if (part.contains("error")) run["error"] = part.at("error");
  run["seconds"] = std::round((run.value("seconds", 0.0) + part.value("seconds", 0.0)) * 1000) / 1000;
  for (const Json& dataset : part.at("datasets")) run["datasets"].push_back(dataset);
}

Request parse_request(const Json& stored) {
  Request request{.id = stored.at("id"),
                  .filter = {.datasets = stored.at("datasets"),
                             .sources = stored.at("sources"),
                             .exactly = stored.at("exactly")},
                  .options = {.reload = stored.at("reload"),
                              .repair = stored.at("repair"),
                              .force = stored.at("force"),
                              .now = stored.at("now")}};
  if (const Json& range = stored.at("range"); range.is_array())
    request.options.range.emplace(range.at(0), range.at(1));
  return request;
}

}  // namespace weir::core
