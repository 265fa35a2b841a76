#include "core/engine/chains.hpp"

namespace weir::core {

ChainQueue::ChainQueue(RunResult& run, Session& session) {
  const Naming& naming = session.naming();
  std::map<Table, Chain*> by_table;
  for (const DatasetPlan& plan : run.plans) {
    Chain*& chain = by_table[naming.identity(plan.main.table)];
    if (chain == nullptr) chain = &chains_.emplace_back();
    chain->turn.all.push_back(&plan);
    chain->results.push_back(&run.datasets.emplace_back());
    chain->results.back()->plan = &plan;
  }
  for (const DatasetPlan& plan : run.plans) {
    if (plan.error) continue;
    Chain* own = by_table.at(naming.identity(plan.main.table));
    for (const auto& name : tables_looked_into(plan, session.registry())) {
      const auto other = by_table.find(naming.identity(naming.table_for(name, plan.main.table)));
      if (other != by_table.end() && other->second != own) own->needs.push_back(other->second);
    }
  }
  std::set<const Chain*> reached;
  while (Chain* chain = first_ready(0, reached, reached)) {
    reached.insert(chain);
    for (const Chain* needed : chain->needs) {
      const bool grouped = std::ranges::any_of(
          needed->turn.all, [](const DatasetPlan* plan) { return !plan->group().empty(); });
      chain->wave = std::max(chain->wave, needed->wave + (grouped ? 1 : 0));
    }
  }
  for (const Chain& chain : chains_) {
    if (!reached.contains(&chain))
      throw Refusal(chain.turn.all.front()->name +
                    " looks into a table that can only be loaded after it; break the circle");
  }
}

Chain* ChainQueue::first_ready(size_t wave, const std::set<const Chain*>& started,
                               const std::set<const Chain*>& done) {
  for (Chain& chain : chains_) {
    if (chain.wave == wave && !started.contains(&chain) &&
        std::ranges::all_of(chain.needs, [&](const Chain* other) { return done.contains(other); }))
      return &chain;
  }
  return nullptr;
}

void ChainQueue::drain(size_t wave, const std::function<void(const Chain&)>& work) {
  std::unique_lock lock(mutex_);
  const auto is_left = [&](const Chain& chain) { return chain.wave == wave && !started_.contains(&chain); };
  while (std::ranges::any_of(chains_, is_left)) {
    const Chain* chain = first_ready(wave, started_, done_);
    if (chain == nullptr) {
      finished_.wait(lock);
      continue;
    }
    started_.insert(chain);
    lock.unlock();
    work(*chain);
    lock.lock();
    done_.insert(chain);
    finished_.notify_all();
  }
}

}  // namespace weir::core
