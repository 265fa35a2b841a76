#include "tools/conformance/pipeline.hpp"

#include <fstream>
#include <weir/source.hpp>

#include "core/engine/runner.hpp"
#include "core/manifest/plugin_defaults.hpp"

namespace weir::conformance {
namespace {

constexpr const char* scripted_source = "weir-conformance";

class ScriptedSource : public Source {
 public:
  static inline Script
      script;  // NOLINT(bugprone-throwing-static-initialization,cert-err58-cpp): it starts empty

  static About about() { return {.name = scripted_source, .summary = "Plays a check's rows"}; }
  explicit ScriptedSource(const Setup& /*setup*/) {}

  std::vector<Dataset> list() override {
    return {{"", "items", script.is_feed ? WEIR_DATASET_FEED : WEIR_DATASET_UNIQUE_KEY, script.columns}};
  }

  void read(const Read& read, const Output& out) override {
    const Schema columns = read.dataset().of(script.columns);
    const Batch all = batch_of(columns, script.rows);
    out.schema(columns, script.flags);
    size_t first = parse_object(read.dataset().checkpoint).value("position", size_t{0});
    for (size_t cut = 0; first < all.rows; ++cut) {
      const size_t count = std::min(script.cuts[cut % script.cuts.size()], all.rows - first);
      out.rows(all.slice(first, count));
      first += count;
    }
    out.checkpoint(Json{{"position", all.rows}}.dump());
  }
};

Rows stored_rows(core::TargetHandle& target, const Table& table) {
  const Schema columns = target.describe(table).value_or(Schema());
  std::vector<Batch> batches;
  target.scan(table, columns, std::nullopt, [&](const Batch& batch) { batches.push_back(batch); });
  Rows rows;
  for (Batch& batch : batches) {
    for (Array& column : batch.columns)
      column = column.as(column.type() == Kind::instant ? Kind::timestamp : column.type());
    std::ranges::move(rows_of(columns, batch), std::back_inserter(rows));
  }
  return rows;
}

}  // namespace

Json manifest_entry(Subject& subject) {
  Json entry = subject.use().options;
  entry["plugin"] = subject.component().name;
  return entry;
}

Pipeline::Pipeline(Subject& subject, const Json& settings, Json target) : subject_(subject) {
  static int made = 0;
  if (made == 0) subject.registry().add(detail::describe_plugin<ScriptedSource>("1"));
  name_ = subject.pipeline() + "_" + std::to_string(++made);
  if (target.is_null())
    target = {{"plugin", core::plugin_defaults::reference_target}, {"path", name_ + ".duckdb"}};
  std::ofstream(name_ + ".json") << Json{{"weir", 1},
                                         {"name", name_},
                                         {"source", {{"plugin", scripted_source}}},
                                         {"target", target},
                                         {"naming", {{"prefix", name_ + "_"}}},
                                         {"defaults", settings},
                                         {"limits", {{"retry", {{"attempts", 1}}}}}};
}

std::unique_ptr<core::Session> Pipeline::open(const Script& script, const core::Cancellation& cancellation) {
  ScriptedSource::script = script;
  return std::make_unique<core::Session>(core::load_manifest(name_ + ".json", subject_.registry()),
                                         subject_.registry(), cancellation, core::Access::write);
}

Counts Pipeline::run(const Script& script) {
  constexpr int64_t first_day = 22'000;
  const core::Cancellation never;
  const auto session = open(script, never);
  const auto result = core::run_pipeline(*session, {}, {.now = (first_day + ++days_) * micros_per_day});
  if (result->error) throw Error(*result->error);
  if (result->datasets.front().error) throw Error(*result->datasets.front().error);
  return result->datasets.front().counts;
}

std::map<std::string, Rows> Pipeline::tables() {
  const core::Cancellation never;
  const auto session = open({}, never);
  std::map<std::string, Rows> found;
  const core::DatasetState state = session->state_of("items", "");
  for (const core::OwnedTable& owned : state.tables)
    found[owned.role] = stored_rows(session->connections().target(), owned.table);
  return found;
}

}  // namespace weir::conformance
