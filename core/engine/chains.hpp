// The order in which datasets run.
#pragma once

#include <condition_variable>

#include "core/engine/job.hpp"

namespace weir::core {

// Datasets that write one table, and so commit in turn.
struct Chain {
  Turn turn;
  std::vector<DatasetResult*> results;
  std::vector<const Chain*> needs;  // Those whose tables its transforms read.
  // Groups are read at the end of a wave, so a chain that needs a member's table is in a later one.
  size_t wave = 0;
};

// Hands chains to workers by priority, each after those that it needs.
class ChainQueue {
 public:
  // Adds a result to `run` for each of its plans.
  ChainQueue(RunResult& run, Session& session);

  size_t size() const { return chains_.size(); }
  const std::deque<Chain>& all() const { return chains_; }
  // Runs a wave's chains through `work` until none is left. Several threads may call it.
  void drain(size_t wave, const std::function<void(const Chain&)>& work);

 private:
  // Null if none can start now.
  Chain* first_ready(size_t wave, const std::set<const Chain*>& started, const std::set<const Chain*>& done);

  std::deque<Chain> chains_;
  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<const Chain*> started_;
  std::set<const Chain*> done_;
};

}  // namespace weir::core
