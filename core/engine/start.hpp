// Where a dataset starts from: its stored position, or the beginning.
#pragma once

#include "core/plan/dataset_plan.hpp"

namespace weir::core {

struct DatasetResult;
struct Plan;
struct RunResult;
class TableLocks;

enum class Mode : uint8_t {
  run,
  plan,     // Only reports what would be done to tables.
  prepare,  // Does that, and moves no rows.
};

// What a follower asks of one of the runs that it starts.
struct Errand {
  bool first = false;
  bool must_record = false;  // Even if it finds nothing.
  bool runs_before_hook = false;
  bool runs_after_hook = false;  // Even if no row has moved.
  // Where groups are streamed: their members are read up to now, and not just loaded.
  bool catches_up = false;
  // Takes the datasets out of the plan that are not for this run.
  std::function<void(Session& session, Plan& plan)> choose;
  // Once the target is set up, and any `before` hook has run.
  std::function<void()> began;
  // As soon as the run is done with a dataset, from any thread.
  std::function<void(const DatasetResult& result)> finished;
};

struct RunOptions {
  Mode mode = Mode::run;
  bool reload = false;
  bool repair = false;  // Of a reload: it changes only what differs.
  bool force = false;
  bool retypes = false;                                      // Of `prepare`.
  std::optional<std::pair<std::string, std::string>> range;  // An empty end is open.
  int64_t now = 0;
  std::string run_id;
  std::string pass;  // Tells the passes of all runs apart.
  bool is_first_pass = true;
  uint32_t max_parts = 1;
  std::optional<Errand> errand;
  TableLocks* locks = nullptr;  // Of a follower that has several sources.
  bool follows = false;         // It is part of a pipeline that follows its source.
  bool beside_stream = false;   // See WEIR_SELECTION_BESIDE.
  bool counts = true;           // A member's rows are counted, if that is due.
  std::function<std::jthread(const RunResult&)>
      show_progress;                          // Its thread is stopped when the datasets end.
  std::optional<DatasetState> assumed_state;  // To plan with, in place of the stored one.
  bool never_waits = false;                   // Other members are still to be read. See WEIR_TABLE_NO_WAIT.
  bool may_mend = true;                       // See Start::mends.
  bool continues = false;                     // This run has already seen to any reload.

  // Whether even the rows go that the source cannot give again.
  bool erases() const { return reload && force && !repair; }
};

// All that write one table: other datasets, and the same dataset of other sources.
struct Peers {
  std::vector<const DatasetPlan*> all;  // In the order in which they commit, the dataset included.
  // Of the datasets of one source, the first that can run begins the reload of that source's rows.
  const DatasetPlan& leader(const DatasetPlan& plan) const {
    return **std::ranges::find_if(all, [&](const DatasetPlan* one) {
      return one == &plan || (one->source == plan.source && !one->error);
    });
  }
  bool leads(const DatasetPlan& plan) const { return &leader(plan) == &plan; }
};

// See `sweep` in plugin.h.
struct Sweep {
  struct Turn {
    std::string folder;
    bool keeps_values = false;
  };
  std::vector<Turn> turns;
  bool is_needed = false;
  std::string refusal;
  // In place of the dataset's own settings.
  Deletes deletes = Deletes::hard;
  std::optional<MaxDeletes> max_deletes;
};

struct Start {
  DatasetState stored;        // As it was loaded.
  DatasetState state;         // Less what a reload forgets.
  bool restarts = false;      // It reads from the beginning.
  bool reload = false;        // It also replaces the rows.
  bool reads_again = false;   // The source keeps its state all the same: see WEIR_DATASET_FORGETS.
  std::string reload_reason;  // If nobody asked for it.
  bool backfills = false;     // For that reason it mends the rows, and keeps what the settings keep.
  bool mends = false;  // It keeps its position, and the read of its group backfills it. The state says so.
  bool catches_up_first = false;  // Its changes are read up to now, and another pass reloads it in one piece.
  std::optional<Sweep> sweep;     // It reads nothing. See SharedReload.
  bool adopts = false;
  bool in_ranges = false;  // A first load that may be committed range by range.
  bool clear_entries = false;
  std::vector<Scope> peer_scopes;  // They mark what the peers must do, and commit with the reload.

  bool needs_load(const DatasetPlan& member) const {
    return state.partial || state.checkpoint(member.source_component()).empty();
  }
};

// Nothing if this run's last attempt committed, though it could not tell.
std::optional<Start> find_start(Session& session, TargetHandle& target, const DatasetPlan& plan,
                                const Peers& peers, const RunOptions& options);

// Whether a member of a group must be read on its own before it can take changes, by the state that the session
// has. It throws what the dataset's run would throw at its start.
bool needs_load(Session& session, const DatasetPlan& plan);

// Whether the host must notice if someone empties the dataset's table.
bool is_checked_for_rows(const DatasetPlan& plan, const DatasetState& state);

// Whether the dataset's position was taken with its present settings.
bool has_definition(const DatasetState& state, const DatasetPlan& plan);

// Whether its first load can be committed range by range.
bool suits_ranges(const DatasetPlan& plan);

// See PartialLoad.
std::string load_definition(const DatasetPlan& plan);

// All that had written the dataset's table when the run began.
std::vector<const DatasetState*> stored_peers(Session& session, const DatasetPlan& plan);

}  // namespace weir::core
