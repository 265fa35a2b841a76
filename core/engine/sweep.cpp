#include "core/engine/sweep.hpp"

#include <filesystem>
#include <format>

#include "core/engine/job.hpp"
#include "core/engine/shared_reload.hpp"

namespace weir::core {
namespace {

// A count and a share cannot be compared, so the count goes first.
bool is_stricter(const std::optional<MaxDeletes>& one, const std::optional<MaxDeletes>& other) {
  const auto rank = [](const MaxDeletes& limit) {
    return std::pair(limit.count.value_or(UINT64_MAX), limit.share);
  };
  return one && (!other || rank(*one) < rank(*other));
}

// Of the datasets of one source.
class ReloadEnd {
 public:
  ReloadEnd(const GroupContext& context, const std::vector<DatasetResult*>& results) : context_(context) {
    for (DatasetResult* result : results) sharers_.push_back({*result, *result->plan});
  }

  void run() {
    const auto is_marked = [&](const Sharer& one) {
      return one.result.awaits_sweep || !state_of(one).turn.empty();
    };
    const auto is_stale = [](const Sharer& one) { return one.result.read.stale && !one.result.error; };
    const auto has_deleted = [](const Sharer& one) { return one.result.counts.deleted > 0; };
    try {
      session_.retrying(sharers_.front().plan.log_label, [&] {
        // Another pass is coming for one that is stale.
        if (std::ranges::any_of(sharers_, is_marked) && std::ranges::none_of(sharers_, is_stale)) end();
        if (std::ranges::any_of(sharers_, has_deleted)) note_if_empty();
      });
    } catch (...) {
      fail(current_error());
    }
    for (const Sharer& one : sharers_) {
      std::error_code ignored;
      std::filesystem::remove_all(keys_folder(session_, one.plan), ignored);
    }
  }

 private:
  struct Sharer {
    DatasetResult& result;
    const DatasetPlan& plan;
    DatasetState state;

    bool lacks_deletes() const { return state.lacks_deletes && plan.settings.deletes != Deletes::ignore; }
  };

  DatasetState state_of(const Sharer& one) const {
    return session_.state_of(one.plan.name, one.plan.source->name);
  }

  // Or the others would take it that someone else has emptied the table.
  void note_if_empty() {
    const DatasetPlan& any = sharers_.front().plan;
    session_.with_target([&](TargetHandle& target) {
      if (target.has_rows(any.main.table) != false) return;
      session_.refresh_states();
      std::vector<Scope> scopes;
      for (const DatasetState* peer : stored_peers(session_, any)) {
        DatasetState state = *peer;
        if (std::exchange(state.holds_rows, false)) scopes.push_back(state.to_scope());
      }
      if (!scopes.empty()) target.transact(scopes);
    });
  }

  void end() {
    session_.refresh_states();
    for (Sharer& one : sharers_) one.state = state_of(one);
    if (std::ranges::all_of(sharers_, [](const Sharer& one) { return one.state.turn.empty(); })) return;
    const auto has_had_turn = [&](const Sharer& one) {
      return one.state.turn == context_.options.pass && one.state.main_table() != nullptr &&
             std::ranges::is_permutation(one.state.main_table()->key,
                                         sharers_.front().state.main_table()->key);
    };
    const auto unready = std::ranges::find_if(
        sharers_, [](const Sharer& one) { return one.result.error || !is_read_whole(one.state); });
    if (unready != sharers_.end()) {
      hold_back(unready->plan.name + (unready->result.error ? " no longer fails" : " is loaded"));
    } else if (sharers_.size() <= sharers_.front().plan.peer_count) {
      hold_back("a run has all of that table's datasets");
    } else if (std::ranges::all_of(sharers_, has_had_turn)) {
      sweep();
    } else if (!std::ranges::all_of(sharers_, &DatasetPlan::merges,
                                    [](const Sharer& one) { return &one.plan; })) {
      // One that appends reads only once in a run.
      hold_back("the next run reloads it");
    } else {
      sharers_.front().result.read.stale = true;
    }
  }

  void hold_back(const std::string& until) {
    for (Sharer& one : sharers_) {
      if (!one.lacks_deletes() || one.result.error) continue;
      fail(one,
           config_error("rows that are gone from the source may stay in its shared table until " + until));
    }
  }

  void fail(Sharer& one, const Error& error) {
    // It is not the read of the log that has failed.
    one.result.mends = false;
    context_.fail(one.result, error);
  }

  void fail(const Error& error) {
    const bool any_lacks = std::ranges::any_of(sharers_, &Sharer::lacks_deletes);
    for (Sharer& one : sharers_) {
      if (!one.result.error && (one.lacks_deletes() || !any_lacks)) fail(one, error);
    }
  }

  // It removes the rows of all, so it goes by the most cautious of their settings.
  Sweep plan_sweep() const {
    Sweep sweep;
    std::string keeper;
    for (const Sharer& one : sharers_) {
      const DatasetSettings& own = one.plan.settings;
      const bool ignores = own.deletes == Deletes::ignore;
      sweep.turns.push_back({keys_folder(session_, one.plan), ignores || own.on_null == OnNull::keep});
      if (is_more_cautious(own.deletes, sweep.deletes)) sweep.deletes = own.deletes;
      if (is_stricter(own.max_deletes, sweep.max_deletes)) sweep.max_deletes = own.max_deletes;
      if (ignores) keeper = one.plan.name;
    }
    const auto lacking = std::ranges::find_if(sharers_, &Sharer::lacks_deletes);
    sweep.is_needed = lacking != sharers_.end();
    if (sweep.is_needed && !keeper.empty()) {
      sweep.refusal = std::format(
          "nothing tells whether {0} has lost them or {1} keeps them; set 'deletes: ignore' on {0} for one "
          "run to keep them all, or remove them all with '--reload --force'",
          lacking->plan.name, keeper);
    }
    return sweep;
  }

  void sweep() {
    const auto stores_changes = [](const Sharer& one) { return one.plan.settings.store_changes; };
    const Sharer& sweeper = *std::ranges::max_element(sharers_.rbegin(), sharers_.rend(), {}, stores_changes);
    Start start{.stored = sweeper.state, .state = sweeper.state, .sweep = plan_sweep()};
    RunOptions options = context_.options;
    options.continues = true;
    for (const Sharer& one : sharers_) {
      // The log dates its versions, and may have gone past the run's time.
      if (one.plan.loads_alone()) options.now = std::max(options.now, one.state.as_of);
      DatasetState state = one.state;
      state.end_reload();
      if (&one != &sweeper) start.peer_scopes.push_back(state.to_scope());
    }
    start.state.end_reload();
    Connections& connections = session_.connections();
    Job(session_, connections.target(), sweeper.plan, std::move(start), options, sweeper.result)
        .run_alone(connections.source(*sweeper.plan.source));
  }

  const GroupContext& context_;
  Session& session_ = context_.session;
  std::vector<Sharer> sharers_;
};

}  // namespace

void end_shared_reloads(const GroupContext& context, const std::vector<DatasetResult*>& results) {
  std::map<const SourceEntry*, std::vector<DatasetResult*>> by_source;
  for (DatasetResult* result : results) {
    if (result->plan->shared) by_source[result->plan->source].push_back(result);
  }
  for (const auto& [source, sharers] : by_source) ReloadEnd(context, sharers).run();
}

}  // namespace weir::core
