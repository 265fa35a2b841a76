#include "plugins/apply/workshop.hpp"

#include <weir/builder.hpp>

namespace weir::apply {

int64_t Workshop::take_load_number() {
  if (std::exchange(took_load_, true)) return memory.load;
  // All that write the table in this run start from the same checkpoints, and so agree.
  int64_t newest = 0;
  for (const Json& peer : settings.peers) newest = std::max(newest, Memory(peer.dump()).load);
  return memory.load = settings.loads == "new" || newest == 0 ? newest + 1 : newest;
}

std::optional<Match> Workshop::match_for(const std::string& select, const Schema& columns) {
  const auto most_bytes = static_cast<size_t>(context.own_memory_bytes() / 8);
  BatchBuilder rows(columns);
  scratch->query(select, columns, [&](const Batch& batch) {
    if (rows.byte_size() <= most_bytes) rows.append_batch(batch);
  });
  return rows.byte_size() <= most_bytes ? std::optional(Match{columns, rows.finish()}) : std::nullopt;
}

}  // namespace weir::apply
