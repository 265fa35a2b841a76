#include "core/engine/count_check.hpp"

#include <format>

#include "core/manifest/plugin_defaults.hpp"

namespace weir::core {
namespace {

// Counts the source's rows, less those that have a time in the column `end`, if the table has that.
int64_t live_rows(DatasetTables& tables, const std::string& role, const std::string& source,
                  const char* end) {
  const Schema marks{{plugin_defaults::source_column, Kind::text}, {end, Kind::instant}};
  Json where = Json::object();
  if (!source.empty()) where[marks[0].name] = source;
  if (tables.describe(role, marks).value_or(Schema()).has(end)) where[end] = nullptr;
  return tables.count(role, where, "").rows;
}

}  // namespace

void restart_counts(DatasetState& state, const DatasetPlan& plan, int64_t now) {
  const bool may_differ = !plan.settings.transforms.empty() || plan.settings.on_bad_row == OnBadRow::reject;
  state.countable = may_differ ? Countable::unknown : Countable::yes;
  state.counted_at = now;
}

std::optional<int64_t> next_count(const Manifest& manifest, const DatasetPlan& plan,
                                  const DatasetState& state, int64_t now) {
  if (!plan.loads_alone() || !plan.backfills() || plan.shared || plan.settings.deletes == Deletes::ignore ||
      !manifest.target.component->can_scan() || state.countable == Countable::no)
    return std::nullopt;
  const int64_t every = duration_of(plan.settings.count_every).count();
  // The clock may have been set back.
  return state.countable == Countable::unknown || state.counted_at - now >= every ? now
                                                                                  : state.counted_at + every;
}

void record_count(DatasetState& state, const DatasetPlan& plan, DatasetTables& tables, int64_t source_rows,
                  int64_t now) {
  const int64_t rows = live_rows(tables, main_role, state.source, plugin_defaults::deleted_at_column);
  if (rows != source_rows && state.countable == Countable::yes)
    state.backfill = std::format("its table has {} rows where the source has {}", rows, source_rows);
  // A version or a row that was removed by hand may leave no other trace.
  if (plan.settings.history.enabled &&
      live_rows(tables, plugin_defaults::history_table, state.source, "_weir_to") != rows &&
      state.backfill.empty())
    state.backfill = "its rows and the open versions of its history differ in number";
  state.countable = rows == source_rows ? Countable::yes : Countable::no;
  state.counted_at = now;
}

}  // namespace weir::core
