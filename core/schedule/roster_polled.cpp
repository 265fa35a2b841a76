// The part of the roster that keeps a group's log for its polled members, and sees to it that someone frees it.
#include "core/schedule/roster.hpp"

#include <ranges>

namespace weir::core {

void Roster::keep_log_for(Entry& entry, const std::string& group, const DatasetPlan& plan,
                          const DatasetState& state) {
  if (!group.empty() && entry.group != group) restarts_.insert(group);
  entry.group = group;
  entry.position = state.checkpoint(plan.source_component());
  // The stream keeps nothing for one that has no position, and the errand may load it at any time.
  entry.has_moved = !group.empty() && (entry.has_moved || !plan.reads_on(state));
}

// A new dataset may share the table of one that is streamed.
void Roster::stop_streaming(const Plan& plan) {
  for (const SelectedDataset& dataset : plan.selected) {
    const auto found = dataset.needs_whole_runs ? entries_.find(dataset.scope) : entries_.end();
    if (found == entries_.end() || found->second.place == Place::polled) continue;
    restarts_.insert(found->second.group);
    found->second.place = Place::polled;
    found->second.has_moved = found->second.errand != 0;
  }
}

void Roster::claim_logs(const Assignment& errand, Plan& plan) {
  const auto now = Clock::now();
  std::set<std::string> in_use;
  for (const Entry& entry : std::views::values(entries_)) {
    const bool rests =
        entry.place == Place::waiting && entry.failing && entry.due > now && !entry.is_reserved;
    if (entry.place != Place::polled && !rests) in_use.insert(entry.group);
  }
  for (DatasetPlan& dataset : plan.datasets) {
    const auto found = entries_.find(dataset.scope());
    if (found == entries_.end() || found->second.group.empty() || in_use.contains(found->second.group))
      continue;
    dataset.frees_log = log_owners_.try_emplace(found->second.group, errand.id).first->second == errand.id;
  }
}

void Roster::note_positions(const Assignment& errand, Session& session) {
  const auto is_read = [&](const Entry& entry) {
    return entry.errand == errand.id && entry.place == Place::polled && !entry.group.empty();
  };
  std::unique_lock lock(mutex_);
  if (!any(is_read)) return;
  lock.unlock();
  try {
    session.refresh_states();
  } catch (const Error&) {
    return;  // The stream then goes by the older positions, or starts a new read.
  }
  lock.lock();
  for (auto& [scope, entry] : entries_) {
    if (!is_read(entry)) continue;
    const DatasetState state = session.state_of(entry.name, entry.source);
    const std::string position = state.checkpoint(state.reading_component());
    if (group_id(state.group, entry.source) == entry.group && !position.empty() &&
        std::exchange(entry.position, position) != position)
      positions_[entry.group][scope] = position;
    entry.has_moved = false;
  }
}

}  // namespace weir::core
