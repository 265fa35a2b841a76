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

void fail_all(const GroupContext& context, const std::vector<Member>& members, const Error& error) {
  for (const Member& member : members) context.fail(*member.result, error);
}

// Throws only a MemberFailure. Any other failure is that of all members.
void attempt(const GroupContext& context, const std::vector<Member>& members, bool never_waits = false) try {
  RunOptions options = context.options;
  options.never_waits = never_waits;
  context.session.retrying(context.session.manifest().name + ": " + plan_of(members.front()).group(),
                           [&] { read_group(context.session, context.selected, options, members); });
  for (const Member& member : members) context.succeed(*member.result);
} catch (const MemberFailure&) {
  for (const Member& member : members) member.result->forget_uncommitted_reads();
  throw;
} catch (...) {
  fail_all(context, members, current_error());
}

// A member that must wait for its table is put into `waiting`, if that is given.
void run_divisible(const GroupContext& context, const std::vector<Member>& members,
                   std::vector<Member>* waiting) try {
  attempt(context, members, waiting != nullptr);
} catch (const MemberFailure& failure) {
  if (members.size() == 1 && failure.must_wait && waiting != nullptr) {
    waiting->push_back(members.front());
    return;
  }
  if (members.size() == 1 || failure.status() == WEIR_RETRY || failure.status() == WEIR_CANCELLED) {
    fail_all(context, members, failure);
    return;
  }
  // A target may report one table's fault while it works on another, so a suspect gets a read of its own.
  std::array<std::vector<Member>, 2> halves;
  for (size_t i = 0; i < members.size(); ++i) {
    const bool second =
        failure.suspect != nullptr ? members[i].result == failure.suspect : i * 2 >= members.size();
    halves.at(second ? 1 : 0).push_back(members[i]);
  }
  for (const auto& half : halves) run_divisible(context, half, waiting);
}

void run_indivisible(const GroupContext& context, const std::vector<Member>& members,
                     const std::vector<Member>& datasets) try {
  const DatasetPlan& any = plan_of(members.front());
  const auto broken = std::ranges::find_if(datasets, [&](const Member& other) {
    return other.result->error && plan_of(other).source == any.source &&
           plan_of(other).group() == any.group();
  });
  if (broken != datasets.end()) throw MemberFailure(*broken->result->error, broken->result);
  if (in_rounds(members).size() > 1)
    throw MemberFailure(config_error("datasets that commit as one cannot share a table"), nullptr);
  attempt(context, members);
} catch (const MemberFailure& failure) {
  const DatasetResult* suspect = failure.suspect;
  for (const Member& member : members) {
    context.fail(*member.result, suspect == nullptr || suspect == member.result
                                     ? Error(failure)
                                     : Error(failure.status(), "it commits as one with " +
                                                                   suspect->plan->name + ", which failed"));
  }
}

}  // namespace

void run_groups(const GroupContext& context, const std::vector<Member>& datasets) {
  std::map<std::pair<const SourceEntry*, std::string>, std::vector<Member>> groups;
  for (const Member& member : datasets) {
    const DatasetPlan& plan = plan_of(member);
    if (!plan.group().empty() && !member.result->error) groups[{plan.source, plan.group()}].push_back(member);
  }
  context.session.environment().parallel_datasets = 1;
  std::vector<Member> waiting;
  for (const auto& [group, members] : groups) {
    if (group.first->plugin.component->can(WEIR_SOURCE_INDIVISIBLE)) {
      run_indivisible(context, members, datasets);
      continue;
    }
    for (const auto& round : in_rounds(members))
      run_divisible(context, round, groups.size() > 1 || members.size() > 1 ? &waiting : nullptr);
  }
  for (const Member& member : waiting) run_divisible(context, {member}, nullptr);
}

}  // namespace weir::core
