#include "core/run/chains.hpp"

namespace weir::core {
namespace {

// The values of the options whose format is "table".
void collect_tables(const Json& options, const Json& schema, std::vector<std::string>& names) {
  if (options.is_string() && schema.value("format", "") == "table") names.push_back(options);
  if (!options.is_object() || !schema.contains("properties")) return;
  for (const auto& [name, property] : schema.at("properties").items()) {
    if (options.contains(name)) collect_tables(options.at(name), property, names);
  }
}

}  // namespace

ChainQueue::ChainQueue(RunResult& run, const Naming& naming) {
  std::map<Table, Chain*> by_table;
  for (const DatasetPlan& plan : run.plans) {
    Chain*& chain = by_table[naming.identity(plan.main.table)];
    if (chain == nullptr) chain = &chains_.emplace_back();
    chain->turn.all.push_back(&plan);
    chain->results.push_back(&run.datasets.emplace_back());
    chain->results.back()->plan = &plan;
  }
  for (const DatasetPlan& plan : run.plans) {
    std::vector<std::string> names;
    for (const StageSpec& stage : stages_of(plan))
      collect_tables(stage.plugin.options, stage.plugin.component->options_schema, names);
    Chain* own = by_table.at(naming.identity(plan.main.table));
    for (const auto& name : names) {
      const auto other = by_table.find(naming.identity(naming.table_for(name, plan.main.table)));
      if (other != by_table.end() && other->second != own) own->needs.push_back(other->second);
    }
  }
  std::set<const Chain*> reached;
  while (const Chain* chain = first_ready(reached, reached)) reached.insert(chain);
  for (const Chain& chain : chains_) {
    if (!reached.contains(&chain))
      throw Refusal(chain.turn.all.front()->name +
                    " looks into a table that can only be loaded after it; break the circle");
  }
}

const Chain* ChainQueue::first_ready(const std::set<const Chain*>& started,
                                     const std::set<const Chain*>& done) const {
  for (const Chain& chain : chains_) {
    if (!started.contains(&chain) &&
        std::ranges::all_of(chain.needs, [&](const Chain* other) { return done.contains(other); }))
      return &chain;
  }
  return nullptr;
}

void ChainQueue::drain(const std::function<void(const Chain&)>& work) {
  std::unique_lock lock(mutex_);
  while (started_.size() < chains_.size()) {
    const Chain* chain = first_ready(started_, done_);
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
