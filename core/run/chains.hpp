// The order in which datasets run.
#pragma once

#include <condition_variable>

#include "core/run/job.hpp"

namespace weir::core {

// Datasets that write one table, and so commit in turn.
struct Chain {
  Turn turn;
  std::vector<DatasetResult*> results;
  std::vector<const Chain*> needs;  // Those whose tables its transforms read.
};

// Hands chains to workers by priority, each after those that it needs.
class ChainQueue {
 public:
  // Adds a result to `run` for each of its plans.
  ChainQueue(RunResult& run, const Naming& naming);

  size_t size() const { return chains_.size(); }
  // Runs chains through `work` until none is left. Several threads may call it.
  void drain(const std::function<void(const Chain&)>& work);

 private:
  // Null if none can start now.
  const Chain* first_ready(const std::set<const Chain*>& started, const std::set<const Chain*>& done) const;

  std::deque<Chain> chains_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<const Chain*> started_;
  std::set<const Chain*> done_;
};

}  // namespace weir::core
