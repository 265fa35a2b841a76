// preview and profile: flows that end on the screen.

#include "core/engine/stages.hpp"
#include "core/manifest/plugin_defaults.hpp"
#include "core/plan/planner.hpp"
#include "core/report/text_table.hpp"
#include "core/support/json.hpp"
#include "core/support/log.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

// Decimals stay text, since JSON readers would round them.
Json cell_to_json(const Array& column, size_t row) {
  if (column.is_null(row)) return nullptr;
  if (column.type() == Kind::boolean) return column.boolean(row);
  if (column.type().is_integer()) return static_cast<int64_t>(column.integer(row));
  const auto number = column.type().is_float() ? parse_number<double>(column.text(row)) : std::nullopt;
  return number && std::isfinite(*number) ? Json(*number) : Json(column.text(row));
}

class RowPrinter {
 public:
  explicit RowPrinter(size_t limit = SIZE_MAX) : limit_(limit) {}

  bool full() const { return rows_.size() >= limit_; }
  const Json& rows() const { return rows_; }

  void consume(const Event& event) {
    if (event.kind == WEIR_EVENT_SCHEMA) schema_ = event.schema;
    if (event.kind == WEIR_EVENT_REJECTED && ++rejected_ <= limit_) {
      core::log(WEIR_LOG_WARNING, "a bad row: " + event.rejection.place + ": " + event.rejection.reason);
    }
    for (size_t row = 0; row < event.batch.rows && !full(); ++row) {
      Json& cells = rows_.emplace_back(Json::object());
      for (size_t i = 0; i < schema_.size(); ++i) cells[schema_[i].name] = cell_to_json(event.batch[i], row);
    }
  }

  Json columns() const {
    Json columns = Json::array();
    for (const Column& column : schema_)
      columns.push_back({{"name", column.name}, {"type", type_name(column.type)}});
    return columns;
  }

  std::string text() const {
    constexpr size_t max_cell_bytes = 60;
    std::vector<std::string> headings;
    for (const Column& column : schema_) {
      const bool number =
          column.type.is_integer() || column.type.is_float() || column.type.kind == Kind::decimal;
      headings.push_back((number ? ">" : "") + column.name);
    }
    core::TextTable table(headings);
    for (const Json& row : rows_) {
      std::vector<std::string> cells;
      for (const Column& column : schema_) {
        const Json value = row.value(column.name, Json());
        const std::string text = value.is_null() ? "NULL" : core::plain_text(value);
        cells.push_back(std::string(cut_to(text, max_cell_bytes)) +
                        (text.size() > max_cell_bytes ? "..." : ""));
      }
      table.add(std::move(cells));
    }
    return table.render();
  }

 private:
  size_t limit_;
  size_t rejected_ = 0;
  Schema schema_;
  Json rows_ = Json::array();
};

void show_source(core::Session& session, core::DatasetPlan& plan, RowPrinter& printer) {
  core::describe_dataset(plan, session);
  plan.selection.flags |= WEIR_SELECTION_WHOLE;
  core::Flow flow(session, {plan.log_label, core::stage_settings(session, plan, {.now = now_micros()}).dump(),
                            core::running_stages(session.registry(), plan, std::nullopt)});
  core::SourceHandle& source = session.connections().source(*plan.source);
  const core::Handle::CancelScope scope(source, plan.log_label, flow.cancellation());
  core::ReadTotals totals;
  core::Reader reader(plan, source, flow, {}, totals);
  try {
    flow.run([&] { reader.read_all(); },
             [&](const Event& event, const core::Commit*) {
               printer.consume(event);
               if (printer.full()) throw cancelled_error();
             });
  } catch (const Error&) {
    if (!printer.full()) throw;
  }
}

core::DatasetState loaded_dataset(core::Session& session, const std::string& name) {
  const core::Filter filter{.datasets = {name}};
  std::vector<std::string> known;
  const core::DatasetState* found = nullptr;
  for (const auto& [scope, state] : session.states()) {
    known.push_back(state.dataset);
    if (!filter.has(session.manifest(), state)) continue;
    if (found != nullptr && found->dataset != state.dataset)
      throw core::Refusal("both " + found->dataset + " and " + state.dataset + " match; name one");
    found = &state;
  }
  if (found == nullptr)
    throw core::Refusal("no loaded dataset matches " + shown(name) + core::suggestion(name, known));
  return *found;
}

// The newest load has a view of its own.
Table table_to_profile(const core::DatasetState& state, bool all) {
  const auto latest =
      std::ranges::find(state.tables, core::plugin_defaults::latest_view, &core::OwnedTable::role);
  return latest != state.tables.end() && !all ? latest->table : state.main_table()->table;
}

}  // namespace

int preview_command(Invocation& invocation) {
  const auto limit = parse_number<size_t>(invocation.value("limit").value_or("10"));
  if (!limit || *limit == 0) throw core::Refusal("--limit: expected a number of rows");
  const auto session = invocation.open(invocation.manifest(), core::Access::read);
  const core::Filter filter = invocation.filter(invocation.operands()[1]);
  auto found = core::discover(*session, filter, false);
  core::apply_filter(found.datasets, filter);
  core::DatasetPlan& plan = found.datasets.front();
  if (found.datasets.back().name != plan.name)
    throw core::Refusal("both " + plan.name + " and " + found.datasets.back().name + " match; name one");
  RowPrinter printer(*limit);
  try {
    show_source(*session, plan, printer);
  } catch (const Error& error) {
    throw error.at(plan.label());
  }
  return invocation.finish({{"pipeline", session->manifest().name},
                            {"status", "ok"},
                            {"dataset", plan.name},
                            {"columns", printer.columns()},
                            {"rows", printer.rows()}},
                           printer.text());
}

int profile_command(Invocation& invocation) {
  const auto session = invocation.open(invocation.manifest(), core::Access::read);
  const core::DatasetState state = loaded_dataset(*session, invocation.operands()[1]);
  if (state.main_table() == nullptr) throw config_error(state.dataset + " has no table");
  const Table table = table_to_profile(state, invocation.has("all"));
  const std::string label = session->manifest().name + ": " + state.dataset;
  const core::PluginUse profiler{&session->registry().find(WEIR_TRANSFORM, core::plugin_defaults::profiler)};
  core::Flow flow(*session, {label, "{}", {{profiler.component->name, profiler}}});
  core::TargetHandle& target = session->connections().target();
  const core::Handle::CancelScope scope(target, label, flow.cancellation());
  const auto scan_table = [&] {
    const auto columns = target.describe(table);
    if (!columns) throw config_error("the table " + table.full_name() + " is missing; run the pipeline");
    const Output out([&](Event event) { flow.send(std::move(event)); });
    out.schema(*columns);
    target.scan(table, *columns, std::nullopt, [&](const Batch& batch) { out.rows(batch); });
    flow.send(std::make_shared<core::Commit>(core::Commit{.last = true}));
  };
  RowPrinter printer;
  flow.run(scan_table, [&](const Event& event, const core::Commit*) { printer.consume(event); });
  return invocation.finish({{"pipeline", session->manifest().name},
                            {"status", "ok"},
                            {"dataset", state.dataset},
                            {"table", table.full_name()},
                            {"columns", printer.rows()}},
                           printer.text());
}

}  // namespace weir::cli
