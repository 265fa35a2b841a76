#include "core/engine/groups.hpp"

namespace weir::core {
namespace {

const DatasetPlan& plan_of(const Member& member) { return *member.result->plan; }

// Members that write one table cannot share a commit, so each round has at most one of them.
std::vector<std::vector<Member>> in_rounds(const std::vector<Member>& members) {
  std::vector<std::vector<Member>> rounds;
  std::map<const Peers*, size_t> taken;
  for (const Member& member : members) {
    const size_t round = taken[member.peers]++;
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(member);
  }
  return rounds;
}

}  // namespace

void Groups::run(const std::vector<Member>& datasets) {
  std::map<std::pair<const SourceEntry*, std::string>, std::vector<Member>> groups;
  for (const Member& member : datasets) {
    const DatasetPlan& plan = plan_of(member);
    if (!plan.group().empty() && !member.result->error) groups[{plan.source, plan.group()}].push_back(member);
  }
  session_.environment().parallel_datasets = 1;
  for (const auto& [group, members] : groups) {
    if (group.first->plugin.component->can(WEIR_SOURCE_INDIVISIBLE)) {
      run_indivisible(members, datasets);
      continue;
    }
    for (const auto& round : in_rounds(members)) run_divisible(round);
  }
}

std::optional<MemberFailure> Groups::attempt(const std::vector<Member>& members, bool& source_failed) {
  try {
    session_.retrying(session_.manifest().name + ": " + plan_of(members.front()).group(),
                      [&] { read_group(session_, members, selected_, options_); });
    return std::nullopt;
  } catch (const MemberFailure& failure) {
    for (const Member& member : members) member.result->forget_uncommitted_reads();
    return failure;
  } catch (...) {
    source_failed = true;
    return MemberFailure(current_error(), nullptr);
  }
}

void Groups::run_divisible(const std::vector<Member>& members) {
  bool source_failed = false;
  const auto failure = attempt(members, source_failed);
  if (!failure) return;
  if (source_failed || members.size() == 1 || failure->status() == WEIR_RETRY ||
      failure->status() == WEIR_CANCELLED) {
    for (const Member& member : members) fail_(*member.result, *failure);
    return;
  }
  // A target may report one table's fault while it works on another, so a suspect gets a read of its own.
  std::array<std::vector<Member>, 2> halves;
  for (size_t i = 0; i < members.size(); ++i) {
    const bool second =
        failure->suspect != nullptr ? members[i].result == failure->suspect : i * 2 >= members.size();
    halves.at(second ? 1 : 0).push_back(members[i]);
  }
  for (const auto& half : halves) run_divisible(half);
}

void Groups::run_indivisible(const std::vector<Member>& members, const std::vector<Member>& datasets) {
  const DatasetPlan& any = plan_of(members.front());
  const auto broken = std::ranges::find_if(datasets, [&](const Member& other) {
    return other.result->error && plan_of(other).source == any.source &&
           plan_of(other).group() == any.group();
  });
  std::optional<MemberFailure> failure;
  bool source_failed = false;
  if (broken != datasets.end()) {
    failure.emplace(*broken->result->error, broken->result);
  } else if (in_rounds(members).size() > 1) {
    failure.emplace(config_error("datasets that commit as one cannot share a table"), nullptr);
  } else {
    failure = attempt(members, source_failed);
  }
  if (!failure) return;
  const DatasetResult* suspect = failure->suspect;
  for (const Member& member : members) {
    fail_(*member.result,
          suspect == nullptr || suspect == member.result
              ? Error(*failure)
              : Error(failure->status(), "it commits as one with " + suspect->plan->name + ", which failed"));
  }
}

}  // namespace weir::core
