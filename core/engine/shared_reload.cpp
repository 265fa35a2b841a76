#include "core/engine/shared_reload.hpp"

#include <filesystem>

#include "core/support/log.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

void remove_file(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

// A count and a share cannot be compared, so the count goes first.
bool is_stricter(const std::optional<MaxDeletes>& one, const std::optional<MaxDeletes>& other) {
  const auto rank = [](const MaxDeletes& limit) {
    return std::pair(limit.count.value_or(UINT64_MAX), limit.share);
  };
  return one && (!other || rank(*one) < rank(*other));
}

bool is_more_cautious(Deletes one, Deletes other) {
  return one != other && one != Deletes::hard && other != Deletes::ignore;
}

}  // namespace

SharedReload::SharedReload(Session& session, TargetHandle& target, const DatasetPlan& plan,
                           const Peers& peers, const RunOptions& options)
    : session_(session), target_(target), plan_(plan), options_(options), leader_(peers.leader(plan)) {
  for (const DatasetPlan* peer : peers.all) {
    if (peer->source != plan.source) continue;
    is_last_ = peer == &plan;
    if (peer != &plan) others_.push_back(peer);
  }
}

DatasetState SharedReload::present_state(const DatasetPlan& plan) const {
  const auto scopes = target_.load_scopes(plan.scope());
  return scopes.empty() ? DatasetState() : parse_state(scopes.front());
}

std::string SharedReload::keys_file(const DatasetPlan& plan) const {
  return session_.environment().temporary_folder() + "/keys-" +
         stable_hash(session_.manifest().name + plan.scope());
}

bool SharedReload::can_begin() const {
  const auto key_of = [&](const DatasetPlan& plan) {
    const DatasetState state = session_.state_of(plan.name, plan.source->name);
    return state.main_table() != nullptr ? state.main_table()->key : plan.settings.key.value();
  };
  // The last turn records the deletes of all.
  const auto records_alike = [&](const DatasetPlan& plan) {
    return plan.settings.history.enabled == plan_.settings.history.enabled &&
           plan.settings.store_changes == plan_.settings.store_changes;
  };
  const auto can_take_turn = [&](const DatasetPlan* plan) {
    // A tap's streams are read later, and a reload of dated rows also corrects their dates.
    return plan->error ||
           (plan->merges() && records_alike(*plan) && !plan->forgets() && !plan->has_no_columns_yet() &&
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
    if (!session_.state_of(other->name, other->source->name).loaded) continue;
    if (other->error) return other->name + " fails, and could not bring its rows back; see to that first";
    const DatasetSettings& theirs = other->settings;
    if (other->merges() && (is_more_cautious(theirs.deletes, plan_.settings.deletes) ||
                            (theirs.on_null == OnNull::keep && plan_.settings.on_null != OnNull::keep)))
      return other->name + " keeps rows or values that its source no longer has; give both the same settings";
  }
  return "";
}

bool SharedReload::has_begun() const {
  return &leader_ != &plan_ && options_.mode == Mode::run && present_state(leader_).turn_in == options_.pass;
}

bool SharedReload::was_broken_off() const {
  return others_.size() == plan_.peer_count && std::ranges::any_of(others_, [&](const DatasetPlan* other) {
           return !session_.state_of(other->name, other->source->name).turn_in.empty() &&
                  !present_state(*other).turn_in.empty();
         });
}

bool SharedReload::can_end() const {
  return options_.mode == Mode::run && others_.size() == plan_.peer_count &&
         std::ranges::all_of(others_, [&](const DatasetPlan* other) {
           const DatasetState state = present_state(*other);
           return !other->error && state.loaded && state.pending == Pending::nothing;
         });
}

void SharedReload::take_turn(Start& start) const {
  Turn& turn = start.turn.emplace(Turn{.keys = keys_file(plan_),
                                       .deletes = plan_.settings.deletes,
                                       .max_deletes = plan_.settings.max_deletes});
  remove_file(turn.keys);
  start.state.turn_in = options_.pass;
  const auto failing =
      std::ranges::find_if(others_, [](const DatasetPlan* one) { return one->error.has_value(); });
  if (&leader_ == &plan_ && failing != others_.end()) {
    log(WEIR_LOG_WARNING, plan_.log_label +
                              ": rows that are gone from the source stay in its table for as long as " +
                              (*failing)->name + " fails");
  }
  if (!is_last_) return;
  std::vector<Scope> unmarked;
  std::vector<Turn::Earlier> earlier;
  for (const DatasetPlan* other : others_) {
    DatasetState state = present_state(*other);
    if (std::exchange(state.turn_in, "") != options_.pass) return;
    unmarked.push_back(state.to_scope());
    earlier.push_back({keys_file(*other), other->settings.on_null == OnNull::keep});
    if (is_more_cautious(other->settings.deletes, turn.deletes)) turn.deletes = other->settings.deletes;
    if (is_stricter(other->settings.max_deletes, turn.max_deletes))
      turn.max_deletes = other->settings.max_deletes;
  }
  start.state.turn_in.clear();
  std::ranges::move(unmarked, std::back_inserter(start.peer_scopes));
  turn.earlier = std::move(earlier);
}

void remove_keys(const Turn& turn) {
  if (!turn.earlier) return;
  for (const Turn::Earlier& one : *turn.earlier) remove_file(one.keys);
}

}  // namespace weir::core
