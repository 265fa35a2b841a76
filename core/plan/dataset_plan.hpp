// How one dataset of one source gets to the target.
#pragma once

#include "core/plan/session.hpp"

namespace weir::core {

struct DatasetPlan {
  // Known from the source's listing.
  std::string name;
  std::string log_label;  // With the pipeline's name.
  const SourceEntry* source = nullptr;
  Dataset dataset;
  Dataset known_as;         // What rules are matched against: it differs for a source with a `schema`.
  std::string id;           // See WeirDataset.
  bool is_renamed = false;  // So `dataset` has another name now.
  bool is_listed_in_group = false;
  bool plain_types = false;  // See DatasetState.
  DatasetSettings settings;
  std::optional<Error> error;  // Why it cannot run. The other datasets go on.

  // Known once it is described. `settings` then has `write` and `key`.
  bool is_resolved = false;
  Selection selection;
  std::optional<PluginUse> detector;
  std::string companion;
  std::string detector_note;
  // By column: a hash that changes when the source may have rewritten its values. Only if it `backfills`.
  std::map<std::string, std::string> revisions;
  std::string overrides;  // A hash of the entries of `types` that may concern it, likewise. Empty for none.
  std::vector<std::string> left_out;  // The source's columns that the manifest does not keep.
  Json fingerprint;                   // Null unless it is incremental.
  Json former_fingerprint;            // The same, before the source renamed key columns.

  // Known once tables are named.
  OwnedTable main;
  bool shared = false;    // Other datasets name the same table.
  size_t peer_count = 0;  // Those of them that are of its source, whether or not they are in this run.
  std::optional<History> table_history;  // Of one of them whose history is not dated by a column.
  // Of all those datasets and itself, at the source. Nothing unless the plan has described them all.
  std::optional<std::set<std::string>> columns_of_peers = std::set<std::string>();
  bool needs_whole_runs = false;  // So a follower polls it, even if its group is streamed.
  bool frees_log = false;         // Its follower has no stream that would.

  std::string label() const { return dataset_label(name, source->name); }
  std::string scope() const { return scope_name(name, source->name); }
  // Whether the source's own position says what is new.
  bool follows_source() const {
    return (dataset.flags & WEIR_DATASET_FEED) != 0 && (selection.flags & WEIR_SELECTION_WHOLE) == 0;
  }
  // Of the feeds that it is read with, or "".
  std::string group() const { return follows_source() ? dataset.group : ""; }
  bool loads_alone() const { return !group().empty() && (dataset.flags & WEIR_DATASET_LOADS_ALONE) != 0; }
  bool forgets() const { return follows_source() && (dataset.flags & WEIR_DATASET_FORGETS) != 0; }
  // A feed that has brought nothing yet, not even its columns.
  bool has_no_columns_yet() const { return follows_source() && dataset.columns.empty(); }
  bool whole_feed() const { return (dataset.flags & WEIR_DATASET_FEED) != 0 && !follows_source(); }
  bool is_stale() const { return follows_source() && (dataset.flags & WEIR_DATASET_STALE) != 0; }
  bool is_watched() const { return loads_alone() && (dataset.flags & WEIR_DATASET_WATCHED) != 0; }
  bool can_be_mended() const { return is_watched() && (dataset.flags & WEIR_DATASET_BACKFILLS) != 0; }
  // See WEIR_SELECTION_KEYLESS.
  bool is_keyless_feed() const {
    return is_watched() && selection.is(WEIR_SELECTION_KEYLESS) && dataset.columns.key().empty();
  }
  // Whether it was described from a position that a read can go on from.
  bool reads_on(const DatasetState& state) const {
    return !error && state.loaded && !selection.checkpoint.empty() && !is_stale();
  }
  bool merges() const { return settings.write == Write::merge; }
  // Whether only what is new is read, and the source's present rows can mend the others. A table that has a
  // companion need not be kept up to date itself.
  bool backfills() const {
    return (detector || loads_alone()) && !fingerprint.is_null() && merges() && companion.empty();
  }
  // Whether its log's deletes are to reach the table.
  bool follows_deletes() const { return loads_alone() && backfills() && settings.deletes != Deletes::ignore; }
  bool keeps_changes() const { return settings.history.enabled || settings.store_changes; }
  // Under `backdated: truncate`, which goes by whole runs.
  bool truncates_history() const { return settings.history.backdated == Backdated::truncate; }
  // What stored rows depend on: no secret, and no default, since a later release may add an option.
  Json transform_definitions() const;
  // "reload", "source", or the detector's name.
  std::string detect() const;
  // The name under which the source keeps state.
  std::string source_component() const { return "source " + source->plugin.component->name; }
};

// Without its columns or a checkpoint.
Selection selection_of(const DatasetPlan& plan);
// WEIR_SELECTION_KEYLESS, if the dataset's settings and the target let its rows be told apart by their values.
uint32_t keyless_flag(const DatasetPlan& plan, const Manifest& manifest);
// Those of WEIR_SELECTION_PLAIN_TYPES and WEIR_SELECTION_NANOSECONDS that apply.
uint32_t type_flags(const DatasetPlan& plan, const Manifest& manifest);
// Fills in the columns and the selection. `checkpoint` is the source's, if it has one.
void describe_dataset(DatasetPlan& plan, SourceHandle& source, const std::string& checkpoint,
                      uint32_t flags = 0);

// The same, through the session's own connection. It throws the plan's error, if there is one.
void describe_dataset(DatasetPlan& plan, Session& session);

// Chooses the detector and the way to write, and refuses what cannot work.
void resolve_dataset(DatasetPlan& plan, Session& session, SourceHandle& source,
                     const std::vector<Dataset>& listing);

// The target's tables that its stages' options name.
std::vector<std::string> lookup_tables(const DatasetPlan& plan);

}  // namespace weir::core
