#include "core/schedule/watch.hpp"

#include "core/report/status.hpp"

namespace weir::core {
namespace {

bool has_lost_rows(TargetHandle& target, const std::string& scope) {
  const auto stored = target.load_scopes(scope);
  if (stored.empty()) return true;
  const DatasetState state = parse_state(stored.front());
  const OwnedTable* main = state.main_table();
  return main != nullptr &&
         (!target.describe(main->table) || (state.holds_rows && target.has_rows(main->table) == false));
}

}  // namespace

void Watch::look_at_source(Session& session) {
  // For the pipeline's id in the source.
  session.naming();
  if (Roster::Clock::now() < listing_due_) return;
  session.with_source(
      *std::ranges::find(session.manifest().sources, source_, &SourceEntry::name), [&](SourceHandle& source) {
        source.open();
        const auto start = Roster::Clock::now();
        std::string listing;
        for (const Dataset& dataset : source.list())
          listing += dataset.full_name() + '\0' + dataset.id + '\0';
        // A source that has thousands of tables is listed less often.
        constexpr int share = 1000;
        listing_due_ = start + std::min<Roster::Clock::duration>((Roster::Clock::now() - start) * share,
                                                                 std::chrono::seconds(30));
        if (std::exchange(listing_, listing) != listing) {
          has_new_listing_ = true;
          roster_.wake();
        }
        log_sizes_.set(log_sizes_of(source));
      });
}

// A few at a time, so that an idle follower stays cheap however many tables it has.
void Watch::look_at_target(Session& session) {
  constexpr size_t tables_at_once = 8;
  const auto scopes = roster_.streamed_scopes(source_);
  session.with_target([&](TargetHandle& target) {
    auto next = scopes.upper_bound(last_checked_);
    for (size_t done = 0; done < std::min(tables_at_once, scopes.size()); ++done, ++next) {
      if (next == scopes.end()) next = scopes.begin();
      last_checked_ = *next;
      // Only once, since its settings may let it stay empty.
      if (!has_lost_rows(target, *next)) {
        empty_.erase(*next);
      } else if (empty_.insert(*next).second) {
        roster_.doubt(*next);
      }
    }
  });
}

}  // namespace weir::core
