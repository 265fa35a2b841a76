#include "core/plan/follower_record.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>

#include "core/support/names.hpp"

namespace weir::core {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StreamHealth, current_at, apart, rows_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FollowerRecord, datasets, shard, manifest, machine, process,
                                                seen_at, seen_every, health)

namespace {

constexpr std::string_view follower_prefix = "follower";

// The same for all processes that can see each other's ids.
std::string this_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code unknown;
  return stable_hash(boot + std::filesystem::read_symlink("/proc/self/ns/pid", unknown).string());
}

}  // namespace

Json this_process() { return {{"machine", this_machine()}, {"process", getpid()}}; }

bool runs_here(const Json& process) {
  const int id = process.value("process", 0);
  return id > 0 && process.value("machine", "") == this_machine() && (kill(id, 0) == 0 || errno == EPERM);
}

void FollowerRecord::sign(std::chrono::microseconds every) {
  machine = this_machine();
  process = getpid();
  seen_at = now_micros();
  seen_every = every.count();
}

bool FollowerRecord::is_alive() const {
  if (process <= 0 || now_micros() - seen_at > patience()) return false;
  return machine != this_machine() || is_running_here();
}

bool FollowerRecord::is_running_here() const {
  return runs_here({{"machine", machine}, {"process", process}});
}

bool FollowerRecord::is_this_process() const { return process == getpid() && machine == this_machine(); }

Scope FollowerRecord::to_scope(const std::string& name) const {
  Json document{{"format", state_format}, {"request", request}, {"answer", answer}};
  document.update(*this);
  return {.name = name,
          .generation = generation,
          .document = document.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

std::string follower_scope(const Filter& filter) {
  if (filter.datasets.empty() && filter.sources.empty() && filter.shard.count == 1)
    return std::string(follower_prefix);
  const Json parts{filter.datasets, filter.sources, filter.shard.index, filter.shard.count};
  return std::string(follower_prefix) + " " + stable_hash(parts.dump());
}

bool is_follower_scope(const Scope& scope) { return scope.name.starts_with(follower_prefix); }

FollowerRecord parse_follower(const Scope& scope) try {
  const Json document = Json::parse(scope.document.value_or(""));
  refuse_newer_format(document);
  auto record = document.get<FollowerRecord>();
  record.generation = scope.generation;
  record.request = document.at("request");
  record.answer = document.at("answer");
  return record;
} catch (const Json::exception&) {
  // No row depends on it, and the next follower writes it anew.
  return {.generation = scope.generation};
}

FollowerRecord load_follower(TargetHandle& target, const std::string& scope) {
  const auto stored = target.load_scopes(scope);
  return stored.empty() ? FollowerRecord() : parse_follower(stored.front());
}

}  // namespace weir::core
