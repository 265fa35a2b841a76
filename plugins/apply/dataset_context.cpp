#include "plugins/apply/dataset_context.hpp"

#include <weir/builder.hpp>

#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/columns/narrowing.hpp"

namespace weir::apply {

int64_t DatasetContext::take_load_number() {
  if (std::exchange(took_load_, true)) return state.load;
  // All that write the table in this run start from the same checkpoints, and so agree.
  int64_t newest = 0;
  for (const Json& peer : settings.peers) newest = std::max(newest, State(peer.dump()).load);
  return state.load = settings.loads == "new" || newest == 0 ? newest + 1 : newest;
}

Batch DatasetContext::for_scratch(const Schema& columns, const Batch& batch) {
  Batch spelt = batch;
  for (Array& column : spelt.columns) {
    if (column.type().is_extended()) column = as_text(column);
  }
  const Schema texts = with_text_forms(columns);
  Batch rows = cut_loose(long_values_.put_aside(texts, spelt), batch.byte_size());
  rows_ += static_cast<int64_t>(rows.rows);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (texts[i].type.is_bytes() && !columns[i].describes_change())
      text_bytes_ += static_cast<int64_t>(rows[i].byte_size());
  }
  return rows;
}

void DatasetContext::query(const std::string& select, const Schema& columns, const BatchVisitor& visit) {
  const Schema texts = with_text_forms(columns);
  const auto parse = [&](Batch batch) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].type.is_extended()) batch.columns[i] = from_text(batch[i], columns[i].type);
    }
    visit(batch);
  };
  scratch->query(select, texts, [&](const Batch& batch) { long_values_.bring_back(texts, batch, parse); });
}

bool DatasetContext::ask_for_backfill(std::string reason) {
  const bool is_load = settings.reload || (!settings.turn.empty() && !settings.loaded);
  if (!settings.backfills || is_load || settings.planning) return false;
  backfill = std::move(reason);
  return true;
}

void DatasetContext::after_commit() {
  // A stream has many datasets, and each table takes some room for each column, however few its rows.
  scratch.drop_tables();
  long_values_.clear();
  rows_ = text_bytes_ = 0;
}

std::optional<Match> DatasetContext::match_for(const std::string& select, const Schema& columns) {
  const auto most_bytes = static_cast<size_t>(context.own_memory_bytes() / 8);
  BatchBuilder rows(columns);
  scratch->query(select, columns, [&](const Batch& batch) {
    if (rows.byte_size() <= most_bytes) rows.append_batch(batch);
  });
  return rows.byte_size() <= most_bytes ? std::optional(Match{columns, rows.finish()}) : std::nullopt;
}

}  // namespace weir::apply
