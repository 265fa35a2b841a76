#include "core/run/recount.hpp"

#include <format>

namespace weir::core {
namespace {

int64_t live_rows(DatasetTables& tables, const std::string& source) {
  const Schema marks{{"_weir_source", Kind::text}, {"_weir_deleted_at", Kind::instant}};
  Json where = Json::object();
  if (!source.empty()) where[marks[0].name] = source;
  if (tables.describe(main_role, marks).value_or(Schema()).has(marks[1].name)) where[marks[1].name] = nullptr;
  return tables.count(main_role, where, "").rows;
}

}  // namespace

void restart_counts(DatasetState& state, const DatasetPlan& plan, bool backfills, int64_t now) {
  const bool may_differ = backfills || !plan.transforms.empty() || plan.settings.at("on_bad_row") == "reject";
  state.countable = may_differ ? Countable::unknown : Countable::yes;
  state.counted_at = now;
}

bool is_count_due(const Manifest& manifest, const DatasetPlan& plan, const DatasetState& state, int64_t now) {
  if (!plan.loads_alone() || !plan.backfills() || plan.shared || plan.settings.at("deletes") == "ignore" ||
      !manifest.target.component->extension<WeirScan>(WEIR_SCAN) || state.countable == Countable::no)
    return false;
  return state.countable == Countable::unknown ||
         std::abs(now - state.counted_at) >= duration_of(plan.settings.at("count_every")).count();
}

void judge_count(DatasetState& state, DatasetTables& tables, int64_t source_rows, int64_t now) {
  const int64_t rows = live_rows(tables, state.source);
  if (rows != source_rows && state.countable == Countable::yes)
    state.backfill = std::format("its table has {} rows where the source has {}", rows, source_rows);
  state.countable = rows == source_rows ? Countable::yes : Countable::no;
  state.counted_at = now;
}

}  // namespace weir::core
