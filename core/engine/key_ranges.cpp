#include "core/engine/key_ranges.hpp"

#include <future>
#include <numeric>

#include "core/manifest/plugin_defaults.hpp"
#include "core/support/log.hpp"

namespace weir::core {
namespace {

// The digests of both sides then take under a hundredth of the bytes of usual rows.
constexpr int64_t rows_per_range = 64;
constexpr int64_t least_ranges = 512;
constexpr int64_t most_ranges = 250'000;
constexpr size_t sampled_ranges = 64;

struct Digest {
  int64_t rows = 0;
  std::array<char, WEIR_DIGEST_SIZE> value{};

  bool operator==(const Digest&) const = default;
};

// The rows reach the table as the source has them.
bool is_copied_as_it_is(const DatasetPlan& plan) {
  const DatasetSettings& settings = plan.settings;
  return settings.transforms.empty() && settings.source.types_of(plan.source->plugin).empty() &&
         plan.selection.query.empty() && !plan.follows_source() && !plan.shared &&
         (!plan.detector || plan.detector->component->can(WEIR_STAGE_LISTS_UNSEEN));
}

class Comparison {
 public:
  Comparison(SourceHandle& source, DatasetTables& tables, Selection wanted, Json where, int64_t ranges)
      : source_(source),
        tables_(tables),
        wanted_(std::move(wanted)),
        where_(std::move(where)),
        ranges_(ranges) {}

  // Of the ranges in `only`, or with none of all.
  std::vector<int64_t> differing(const std::vector<int64_t>& only) {
    std::vector<Digest> stored(static_cast<size_t>(ranges_));
    std::vector<Digest> given(stored.size());
    Selection in_target = wanted_;
    in_target.key_ranges = spelt(only.empty() ? Json() : Json(only), true);
    auto of_target =
        std::async(std::launch::async, [&] { tables_.digest(in_target, where_, collector(stored)); });
    wanted_.key_ranges = spelt(only.empty() ? Json() : Json(only), false);
    source_.digest(wanted_, Json::object(), collector(given));
    of_target.get();
    std::vector<int64_t> found;
    equal_rows_ = 0;
    for (size_t range = 0; range < stored.size(); ++range) {
      if (stored[range] != given[range]) found.push_back(static_cast<int64_t>(range));
      if (stored[range] == given[range]) equal_rows_ += stored[range].rows;
    }
    return found;
  }

  bool has_equal_rows() const { return equal_rows_ > 0; }
  DifferingRanges result(const std::vector<int64_t>& only) const {
    return {spelt(only, false), spelt(only, true), equal_rows_};
  }

 private:
  static BatchVisitor collector(std::vector<Digest>& digests) {
    return [&digests](const Batch& batch) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const auto range = batch[0].value<uint64_t>(row);
        if (range >= digests.size() || batch[2].bytes(row).size() != WEIR_DIGEST_SIZE)
          throw bug_error("a digest has the wrong range or size");
        digests[range].rows = batch[1].value<int64_t>(row);
        std::ranges::copy(batch[2].bytes(row), digests[range].value.begin());
      }
    };
  }

  std::string spelt(const Json& only, bool for_target) const {
    std::vector<std::string> key = wanted_.key;
    for (std::string& name : key) name = for_target ? tables_.column_name(name) : name;
    return Json{{"key", key}, {"count", ranges_}, {"only", only}}.dump();
  }

  SourceHandle& source_;
  DatasetTables& tables_;
  Selection wanted_;
  Json where_;
  int64_t ranges_;
  int64_t equal_rows_ = 0;
};

}  // namespace

std::optional<DifferingRanges> find_differing_ranges(const DatasetPlan& plan, SourceHandle& source,
                                                     DatasetTables& tables,
                                                     const std::vector<std::string>& ignored) {
  if (!source.component().extension<WeirDigests>(WEIR_DIGESTS) || !tables.can_digest() ||
      !is_copied_as_it_is(plan))
    return std::nullopt;
  const Schema columns = plan.selection.of(plan.dataset.columns);
  Selection wanted = plan.selection;
  wanted.key = plan.settings.key.value_or(std::vector<std::string>());
  wanted.columns =
      columns.where([&](const Column& one) { return std::ranges::count(ignored, one.name) == 0; }).names();
  const Schema stored = tables.describe(main_role, columns).value_or(Schema());
  // A digest need not show a row that is there twice.
  const bool has_distinct_rows = (plan.dataset.flags & WEIR_DATASET_UNIQUE_KEY) != 0 &&
                                 columns.select(wanted.columns).has_all(plan.dataset.columns.key().names());
  if (!has_distinct_rows || wanted.key.empty() || !columns.has_all(wanted.key) ||
      !stored.has_all(columns.names()))
    return std::nullopt;

  Json where = Json::object();
  if (!plan.source->name.empty()) where[plugin_defaults::source_column] = plan.source->name;
  if (stored.has(plugin_defaults::deleted_at_column) && !columns.has(plugin_defaults::deleted_at_column))
    where[plugin_defaults::deleted_at_column] = nullptr;
  if (!plan.source->name.empty() && !stored.has(plugin_defaults::source_column)) return std::nullopt;
  const int64_t ranges = std::min(tables.count(main_role, where, "").rows / rows_per_range, most_ranges);
  if (ranges < least_ranges) return std::nullopt;

  try {
    Comparison comparison(source, tables, wanted, where, ranges);
    // To hash a row costs a server more than to send it, so a sample must first show that most ranges are equal.
    std::vector<int64_t> sample(sampled_ranges);
    std::iota(sample.begin(), sample.end(), 0);
    if (comparison.differing(sample).size() > sampled_ranges / 3 || !comparison.has_equal_rows())
      return std::nullopt;
    const std::vector<int64_t> differing = comparison.differing({});
    log(WEIR_LOG_VERBOSE,
        std::format("{}: {} of {} ranges of keys differ", plan.log_label, differing.size(), ranges));
    return comparison.result(differing);
  } catch (const Error&) {
    // It may be holding its snapshot for the read.
    source.close();
    throw;
  }
}

}  // namespace weir::core
