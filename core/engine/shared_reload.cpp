#include "core/engine/shared_reload.hpp"

#include <filesystem>

#include "core/support/names.hpp"

namespace weir::core {

std::string keys_folder(Session& session, const DatasetPlan& plan) {
  return session.environment().temporary_folder() + "/keys-" +
         stable_hash(session.manifest().name + plan.scope());
}

bool is_read_whole(const DatasetState& state) {
  return state.loaded && state.pending == Pending::nothing && state.mending == Mending::no;
}

bool keeps_position_in_turn(const DatasetPlan& plan, const DatasetState& state) {
  return plan.can_be_mended() && plan.backfills() && state.loaded && has_definition(state, plan) &&
         state.main_table() != nullptr && state.main_table()->table == plan.main.table &&
         !state.mends_by_force;
}

bool is_more_cautious(Deletes one, Deletes other) {
  return one != other && one != Deletes::hard && other != Deletes::ignore;
}

SharedReload::SharedReload(Session& session, TargetHandle& target, const DatasetPlan& plan,
                           const Peers& peers, const RunOptions& options)
    : session_(session), target_(target), plan_(plan), options_(options), leader_(peers.leader(plan)) {
  for (const DatasetPlan* peer : peers.all) {
    if (peer != &plan && peer->source == plan.source) others_.push_back(peer);
  }
}

DatasetState SharedReload::first_state(const DatasetPlan& plan) const {
  return session_.state_of(plan.name, plan.source->name);
}

DatasetState SharedReload::present_state(const DatasetPlan& plan) const {
  const auto scopes = target_.load_scopes(plan.scope());
  return scopes.empty() ? DatasetState() : parse_state(scopes.front());
}

bool SharedReload::can_begin() const {
  const auto key_of = [&](const DatasetPlan& plan) {
    const DatasetState state = first_state(plan);
    return state.main_table() != nullptr ? state.main_table()->key : plan.settings.key.value();
  };
  const auto can_take_turn = [&](const DatasetPlan* plan) {
    // A tap's streams are read later, and a reload of dated rows also corrects their dates.
    return plan->error || (plan->merges() && !plan->forgets() && !plan->has_no_columns_yet() &&
                           !plan->settings.history.from && (plan->group().empty() || plan->loads_alone()) &&
                           std::ranges::is_permutation(key_of(*plan), key_of(plan_)));
  };
  return plan_.shared && options_.mode == Mode::run && !session_.manifest().debug.stop_after_staging &&
         !options_.erases() && target_.component().can_scan() && others_.size() == plan_.peer_count &&
         can_take_turn(&plan_) && std::ranges::all_of(others_, can_take_turn);
}

std::string SharedReload::harm_of_replacing() const {
  if (!plan_.shared || options_.mode != Mode::run || options_.erases()) return "";
  if (others_.size() < plan_.peer_count) return "this run leaves out some of its datasets; run them together";
  for (const DatasetPlan* other : others_) {
    if (!first_state(*other).loaded) continue;
    if (other->error) return other->name + " fails, and could not bring its rows back; see to that first";
    const DatasetSettings& theirs = other->settings;
    if (other->merges() && (is_more_cautious(theirs.deletes, plan_.settings.deletes) ||
                            (theirs.on_null == OnNull::keep && plan_.settings.on_null != OnNull::keep)))
      return other->name + " keeps rows or values that its source no longer has; give both the same settings";
  }
  return "";
}

bool SharedReload::can_end() const {
  return options_.mode == Mode::run && others_.size() == plan_.peer_count &&
         std::ranges::all_of(others_, [&](const DatasetPlan* other) {
           return !other->error && is_read_whole(present_state(*other));
         });
}

std::string SharedReload::asker() const {
  const auto has_mark = [&](const DatasetPlan* other) { return !first_state(*other).turn.empty(); };
  const auto will_ask = [&](const DatasetPlan* other) {
    const DatasetState state = first_state(*other);
    return other->follows_deletes() && (other->is_stale() || !state.backfill.empty()) &&
           has_definition(state, *other);
  };
  if (const auto found = std::ranges::find_if(others_, has_mark); found != others_.end())
    return (*found)->name;
  const auto found = std::ranges::find_if(others_, will_ask);
  return found != others_.end() && can_begin() ? (*found)->name : "";
}

bool SharedReload::has_begun() const {
  return &leader_ != &plan_ && options_.mode == Mode::run && present_state(leader_).turn == options_.pass;
}

bool SharedReload::is_under_way() const {
  return has_begun() || std::ranges::any_of(others_, [&](const DatasetPlan* other) {
           return !first_state(*other).turn.empty() && !present_state(*other).turn.empty();
         });
}

bool SharedReload::can_mend(const DatasetState& state) const {
  return options_.may_mend && !options_.range && keeps_position_in_turn(plan_, state) &&
         (has_begun() || (can_begin() && (state.pending != Pending::restart || is_under_way())));
}

void SharedReload::take_turn(Start& start) const {
  std::error_code ignored;
  std::filesystem::remove_all(keys_folder(session_, plan_), ignored);
  start.state.turn = options_.pass;
}

}  // namespace weir::core
