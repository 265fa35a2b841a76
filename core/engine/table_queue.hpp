// The order in which datasets run.
#pragma once

#include <condition_variable>
#include <list>

#include "core/engine/job.hpp"

namespace weir::core {

// The datasets that write one table. They run one after another.
struct TableTask {
  Peers peers;
  std::vector<DatasetResult*> results;
  std::vector<const TableTask*> needs;  // Those whose tables its transforms read.
  // Levels run in order. At the end of each, groups are read and shared tables are swept, so a task that needs
  // such a table is in a later one.
  size_t level = 0;
};

// Hands tasks to workers by priority, each after those that it needs.
class TableQueue {
 public:
  // Adds a result to `run` for each of its plans.
  TableQueue(RunResult& run, Session& session);

  const std::deque<TableTask>& all() const { return tasks_; }
  // Runs a level's tasks through `work` until none is left. Several threads may call it.
  void drain(size_t level, const std::function<void(const TableTask&)>& work);

 private:
  // Takes it out of `waiting`. Null if none can start now.
  static TableTask* take_ready(size_t level, std::list<TableTask*>& waiting,
                               const std::set<const TableTask*>& done);

  std::deque<TableTask> tasks_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::list<TableTask*> waiting_;
  std::set<const TableTask*> done_;
};

}  // namespace weir::core
