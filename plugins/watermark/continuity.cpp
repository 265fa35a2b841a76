#include "plugins/watermark/continuity.hpp"

#include <format>

namespace weir::watermark {
namespace {

void follow_transactions(Position& position, const SourceFacts& facts, const Horizon& horizon,
                         bool never_goes_back) {
  const auto open = facts.open.value_or(std::set<std::string>());
  for (const auto& transaction : open)
    position.open.try_emplace(transaction, horizon.text_of(horizon.floor_of(transaction)));
  if (never_goes_back) return;
  if (std::erase_if(position.open,
                    [&](const auto& one) { return !one.second && !open.contains(one.first); }) > 0)
    position.doubt = "a transaction that was open while all rows were read has ended";
}

void follow_greatest(Position& position, const SourceFacts& facts, const Horizon& horizon, Remedy remedy) {
  const auto greatest = horizon.mark_of(facts.greatest, "the greatest value");
  if (!facts.tells_greatest || position.loading || greatest >= horizon.mark_of(position.greatest)) return;
  if (remedy == Remedy::none) {
    // Times go on from where they were, and so does a counter whose rows were only cleared away.
    if (!greatest || horizon.scale().at_time(0, *greatest)) return;
    throw config_error(std::format(
        "the source's greatest value has gone down from {} to {}, as it does when a database is restored or "
        "swapped; run with --reload, or say where to go on with 'weir state set'",
        shown(position.greatest.value_or("")), shown(facts.greatest.value_or(""))));
  }
  suspect_restore(position, facts, "the source's greatest value has gone down");
  position.value = horizon.text_of(std::min(greatest, horizon.mark_of(position.value)));
}

}  // namespace

void suspect_restore(Position& position, const SourceFacts& facts, std::string sign) {
  position.doubt = std::move(sign);
  for (const auto& transaction : facts.open.value_or(std::set<std::string>()))
    position.open[transaction].reset();
}

void take_facts(Position& position, const SourceFacts& facts, const Horizon& horizon, Remedy remedy,
                bool never_goes_back) {
  follow_transactions(position, facts, horizon, never_goes_back);
  if (remedy != Remedy::none && !position.instance.empty() && position.instance != facts.instance)
    suspect_restore(position, facts, "the source's server was restarted or swapped");
  if (remedy == Remedy::compare && position.predates_checks)
    position.doubt = "an earlier release loaded it, which could miss rows";
  follow_greatest(position, facts, horizon, remedy);
  if (const auto value = horizon.mark_of(position.value); value && horizon.is_in_future(*value)) {
    position.doubt = "its position was ahead of the source's clock";
    position.forget_value();
  }
  if (remedy != Remedy::compare && !position.doubt.empty()) position.forget_value();
  position.instance = facts.instance;
  if (!position.loading && (facts.greatest || remedy != Remedy::none)) position.greatest = facts.greatest;
}

}  // namespace weir::watermark
