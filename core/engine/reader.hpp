// The head of a flow: reads a dataset, checks what the source yields, and decides where commits happen.
#pragma once

#include "core/engine/commit_policy.hpp"
#include "core/engine/flow.hpp"
#include "core/plan/dataset_plan.hpp"

namespace weir::core {

// Read by other threads while the dataset runs.
struct ReadTotals {
  std::atomic<int64_t> rows = 0;
  std::atomic<int64_t> bytes = 0;
  std::atomic<bool> stale = false;  // See WEIR_CHECKPOINT_STALE.
};

struct ReadSettings {
  std::string checkpoint;
  EntryStore* entries = nullptr;
  uint32_t max_parts = 1;
  uint32_t feed_flags = 0;  // Added to those of each schema.
  uint32_t selection_flags = 0;
  bool first_load = false;  // See WEIR_SELECTION_FIRST.
  // For WEIR_SELECTION_IN_RANGES: the checkpoint to go on from, or "".
  std::optional<std::string> in_ranges;
  std::optional<std::chrono::microseconds> commit_every;
  std::map<std::string, std::string> digits;  // By column. See WEIR_META_DIGITS.
  std::string key_ranges;                     // See WeirSelection.
};

class Reader {
 public:
  Reader(const DatasetPlan& plan, SourceHandle& source, Flow& flow, ReadSettings settings,
         ReadTotals& totals);
  int32_t rounding() const { return static_cast<int32_t>(plan_.settings.finer_times); }
  ~Reader() {
    source_.services().entries.clear();
    source_.services().roundings.clear();
  }

  void read_all();
  // Of a read whose last commit has only what came before the source failed.
  const std::optional<Error>& failure() const { return failure_; }
  // Whether it has failed because the dataset's columns changed between two snapshots of a first load.
  bool was_altered() const { return was_altered_; }
  // To plan: the described columns, and no rows.
  void send_schema_only();

  // From the writer's thread. The source is told by `tell_committed`, on a thread where that is allowed.
  void note_committed(const Commit& commit);
  void tell_committed(uint32_t dataset = 0);

  // For a group, which does the reading, and decides where commits happen.
  const Selection& selection() const { return selection_; }
  EntryStore& entries() { return settings_.entries != nullptr ? *settings_.entries : no_entries_; }
  void receive(Event event);
  bool in_snapshot() const { return snapshot_.has_value(); }
  void send_commit(bool last, bool caught_up = false);
  // See WEIR_SELECTION_COUNTED.
  std::optional<int64_t> counted_rows() const { return counted_rows_; }

 private:
  // Whether the host, and not the source, says where its snapshot begins and ends.
  bool adds_snapshot() const { return !plan_.follows_source() || settings_.first_load; }
  bool may_commit() const { return !adds_snapshot() && parts_ == 1; }
  void read(Selection selection);
  void read_keeping_progress(const Read& request);
  void commit_range(Event event);
  void receive_alone(Event event);
  bool repeats_keys(const Event& event) const;
  void receive_schema(Event event);
  void keep_shared_name(Column& column);
  void receive_snapshot_edge(Event event);
  void receive_checkpoint(const Event& event);
  void send_snapshot_edge(int32_t kind);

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
  std::optional<int64_t> counted_rows_;
  std::optional<Error> failure_;
  std::optional<Schema> earlier_schema_;  // Of the first load's last snapshot.
  bool was_altered_ = false;
  bool mends_ = (settings_.selection_flags & WEIR_SELECTION_BACKFILL) != 0;
  bool loaded_in_part_ = !settings_.in_ranges.value_or("").empty();

  std::shared_ptr<Commit> commit_ = std::make_shared<Commit>();
  CommitPolicy policy_{settings_.commit_every, source_.services().environment};
  Locked<std::string> committed_;
};

}  // namespace weir::core
