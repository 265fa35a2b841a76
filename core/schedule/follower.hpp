// Keeps one pipeline up to date, by running it again and again. Between runs it holds no connection.
#pragma once

#include "core/engine/runner.hpp"

namespace weir::core {

class Follower {
 public:
  using Clock = std::chrono::steady_clock;

  // `text` is that of the manifest's file.
  Follower(Manifest manifest, std::filesystem::path file, std::string text, Filter filter, RunOptions options)
      : manifest_(std::move(manifest)),
        file_(std::move(file)),
        text_(std::move(text)),
        filter_(std::move(filter)),
        options_(std::move(options)) {}

  const Manifest& manifest() const { return manifest_; }
  Clock::time_point due() const { return due_; }
  // Gives the run's JSON if there is news: rows moved, or the status changed.
  std::optional<Json> poll(Registry& registry, const Cancellation& stop);
  // Of the last run that was not stopped.
  bool ok() const { return ok_; }
  // Whether the very first run failed as a whole, and not for a reason that may pass, or left a reload
  // undone.
  bool cannot_start() const { return cannot_start_; }

 private:
  void reread_references(Registry& registry);

  Manifest manifest_;
  std::filesystem::path file_;
  std::string text_;
  Filter filter_;
  RunOptions options_;
  bool started_ = false;
  bool ok_ = true;
  bool cannot_start_ = false;
  std::set<std::string> failing_;  // Datasets, by scope. Most polls leave out those that are read whole.
  Clock::time_point due_ = Clock::now();
  Clock::time_point whole_reads_due_ = due_;
  Clock::time_point record_due_ = due_;
};

}  // namespace weir::core
