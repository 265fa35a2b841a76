#include "core/engine/table_queue.hpp"

namespace weir::core {

TableQueue::TableQueue(RunResult& run, Session& session) {
  const Naming& naming = session.naming();
  std::map<Table, TableTask*> by_table;
  for (const DatasetPlan& plan : run.plans) {
    TableTask*& task = by_table[naming.identity(plan.main.table)];
    if (task == nullptr) task = &tasks_.emplace_back();
    task->peers.all.push_back(&plan);
    task->results.push_back(&run.datasets.emplace_back());
    task->results.back()->plan = &plan;
  }
  for (const DatasetPlan& plan : run.plans) {
    if (plan.error) continue;
    TableTask* own = by_table.at(naming.identity(plan.main.table));
    for (const auto& name : lookup_tables(plan)) {
      const auto other = by_table.find(naming.identity(naming.table_for(name, plan.main.table)));
      if (other != by_table.end() && other->second != own) own->needs.push_back(other->second);
    }
  }
  std::set<const TableTask*> reached;
  for (TableTask& task : tasks_) waiting_.push_back(&task);
  for (auto waiting = waiting_; TableTask* task = take_ready(0, waiting, reached);) {
    reached.insert(task);
    for (const TableTask* needed : task->needs) {
      const bool ends_late = std::ranges::any_of(
          needed->peers.all, [](const DatasetPlan* plan) { return plan->shared || !plan->group().empty(); });
      task->level = std::max(task->level, needed->level + (ends_late ? 1 : 0));
    }
  }
  for (const TableTask& task : tasks_) {
    if (!reached.contains(&task))
      throw Refusal(task.peers.all.front()->name +
                    " looks into a table that can only be loaded after it; break the circle");
  }
}

TableTask* TableQueue::take_ready(size_t level, std::list<TableTask*>& waiting,
                                  const std::set<const TableTask*>& done) {
  const auto ready = std::ranges::find_if(waiting, [&](const TableTask* task) {
    return task->level == level &&
           std::ranges::all_of(task->needs, [&](const TableTask* other) { return done.contains(other); });
  });
  if (ready == waiting.end()) return nullptr;
  TableTask* task = *ready;
  waiting.erase(ready);
  return task;
}

void TableQueue::drain(size_t level, const std::function<void(const TableTask&)>& work) {
  std::unique_lock lock(mutex_);
  while (std::ranges::find(waiting_, level, &TableTask::level) != waiting_.end()) {
    const TableTask* task = take_ready(level, waiting_, done_);
    if (task == nullptr) {
      finished_.wait(lock);
      continue;
    }
    lock.unlock();
    work(*task);
    lock.lock();
    done_.insert(task);
    finished_.notify_all();
  }
}

}  // namespace weir::core
