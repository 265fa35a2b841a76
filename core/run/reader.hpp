// The head of a flow: reads a dataset, checks what the source yields, and decides where commits happen.
#pragma once

#include "core/plan/dataset_plan.hpp"
#include "core/run/flow.hpp"

namespace weir::core {

// Read by other threads while the dataset runs.
struct ReadTotals {
  std::atomic<int64_t> rows = 0;
  std::atomic<int64_t> bytes = 0;
};

struct ReadSettings {
  std::string checkpoint;
  EntryStore* entries = nullptr;
  uint32_t max_parts = 1;
  uint32_t feed_flags = 0;  // Added to those of each schema.
  std::optional<std::chrono::microseconds> commit_every;
};

class Reader {
 public:
  Reader(const DatasetPlan& plan, SourceHandle& source, Flow& flow, ReadSettings settings,
         ReadTotals& totals);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { source_.services().entries = nullptr; }

  void read_all();
  // To plan: the described columns, and no rows.
  void send_schema_only();

  // From the writer's thread. The source is told by `tell_committed`, on a thread where that is allowed.
  void note_committed(const Commit& commit);
  void tell_committed();

 private:
  void read(const Selection& selection);
  void receive(Event event);
  void receive_schema(Event event);
  void receive_snapshot_edge(Event event);
  void receive_checkpoint(const Event& event);
  void send_snapshot_edge(int32_t kind);
  void send_commit(bool last);

  const DatasetPlan& plan_;
  SourceHandle& source_;
  Flow& flow_;
  ReadSettings settings_;
  ReadTotals& totals_;
  EntryStore no_entries_;

  // Of the read under way.
  Selection selection_;
  uint32_t parts_ = 1;
  std::mutex parts_mutex_;
  std::optional<Schema> schema_;
  std::vector<size_t> kept_;
  std::optional<std::string> snapshot_;

  std::shared_ptr<Commit> commit_ = std::make_shared<Commit>();
  std::chrono::steady_clock::time_point last_commit_ = std::chrono::steady_clock::now();
  std::mutex committed_mutex_;
  std::string committed_;
};

}  // namespace weir::core
