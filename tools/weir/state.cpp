// state show, state set and state accept.
#include <fstream>

#include "core/engine/runner.hpp"
#include "core/report/text_table.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

int print_states(const Invocation& invocation, const std::vector<core::DatasetState>& states) {
  Json datasets = Json::array();
  core::TextTable table({"dataset", ">generation", "position", "kept by"});
  for (const auto& state : states) {
    Json& entry = datasets.emplace_back(core::dataset_entry(state.dataset, state.source));
    const auto position = state.position();
    entry["generation"] = state.generation;
    entry["position"] = position ? Json(*position) : Json();
    entry["fingerprint"] = state.fingerprint;
    entry["checkpoints"] = state.checkpoints;
    table.add({core::dataset_label(state.dataset, state.source), std::to_string(state.generation),
               position.value_or(""), state.reading_component()});
  }
  return invocation.finish({{"pipeline", invocation.pipeline()}, {"status", "ok"}, {"datasets", datasets}},
                           table.render());
}

std::vector<core::DatasetState> show(core::Session& session, const core::Filter& filter) {
  std::vector<core::DatasetState> states;
  for (const auto& [scope, state] : session.states()) {
    if (filter.has(session.manifest(), state)) states.push_back(state);
  }
  return states;
}

void store(core::Session& session, std::vector<core::DatasetState>& states, bool clear_entries) {
  std::vector<Scope> scopes;
  for (auto& state : states) {
    scopes.push_back(state.to_scope());
    scopes.back().clear_entries = clear_entries;
    ++state.generation;
  }
  session.with_target([&](core::TargetHandle& target) {
    target.set_up({});
    target.transact(scopes);
  });
}

std::vector<core::DatasetState> accept(core::Session& session, const core::Filter& filter) {
  std::vector<core::DatasetState> states;
  for (const auto& plan : core::make_plan(session, filter).datasets) {
    core::DatasetState state = session.state_of(plan.name, plan.source->name);
    if (state.fingerprint.is_null()) continue;
    if (plan.error) throw plan.error->at(plan.label());
    if (core::fingerprint_differences(state.fingerprint, plan.fingerprint).empty()) continue;
    state.fingerprint = plan.fingerprint;
    states.push_back(std::move(state));
  }
  store(session, states, false);
  return states;
}

// The one dataset, or all that can only have one position between them.
std::vector<core::DatasetPlan> holders_of_position(core::Session& session, const core::Filter& filter) {
  auto plans = core::make_plan(session, filter).datasets;
  if (plans.empty()) throw core::Refusal("the rules match no dataset");
  const auto grouped =
      std::ranges::find_if(plans, [](const core::DatasetPlan& plan) { return !plan.group().empty(); });
  const core::DatasetPlan first = grouped != plans.end() ? *grouped : plans.front();
  if (first.error) throw first.error->at(first.label());
  const bool as_one = !first.group().empty() && first.source->plugin.component->can(WEIR_SOURCE_INDIVISIBLE);
  const auto is_apart = [&](const core::DatasetPlan& plan) { return !as_one || plan.source != first.source; };
  if (plans.size() > 1 && std::ranges::any_of(plans, is_apart))
    throw core::Refusal("a position belongs to one dataset of one source; name it, and use --source");
  if (first.fingerprint.is_null())
    throw core::Refusal(first.label() + " is read whole each time, so it has no position");
  if (!as_one) return plans;
  plans = core::make_plan(session, {.sources = filter.sources}).datasets;
  std::erase_if(
      plans, [&](const core::DatasetPlan& plan) { return is_apart(plan) || plan.group() != first.group(); });
  return plans;
}

std::vector<core::DatasetState> set(core::Session& session, const core::Filter& filter,
                                    const std::string& value) {
  const bool whole_checkpoint = Json::parse(value, nullptr, false).is_object();
  std::vector<core::DatasetState> states;
  for (const core::DatasetPlan& plan : holders_of_position(session, filter)) {
    if (plan.error) throw plan.error->at(plan.label());
    if (!whole_checkpoint && !plan.detector) {
      throw core::Refusal(
          "the " + plan.source->plugin.component->title() +
          " keeps its own position; give a whole checkpoint, as 'weir state show --json' prints it");
    }
    core::DatasetState& state = states.emplace_back(session.state_of(plan.name, plan.source->name));
    if (state.partial)
      throw core::Refusal(plan.label() +
                          ": its first load is incomplete; run it to its end before setting a position");
    const std::string component = plan.detector ? core::stages_of(plan).front().id : plan.source_component();
    state.checkpoints[component] = whole_checkpoint ? Json::parse(value) : Json{{"position", value}};
    state.fingerprint = plan.fingerprint;
    state.group = plan.group();
  }
  // The plugins are the judges of the value.
  const core::Filter tried{{states.front().dataset}, filter.sources};
  if (!core::run_pipeline(session, tried, {.mode = core::Mode::plan, .assumed_state = states.front()})->ok())
    throw core::Refusal("the position was not set");
  store(session, states, !whole_checkpoint);
  return states;
}

std::string read_position(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw core::Refusal("--file: cannot read " + shown(path));
  const Json position = Json::parse(file, nullptr, false);
  if (!position.is_object()) throw core::Refusal("--file: " + shown(path) + " does not hold a JSON object");
  return position.dump();
}

}  // namespace

int state_command(Invocation& invocation) {
  const auto& operands = invocation.operands();
  const std::string& action = operands.front();
  const std::vector<std::string> actions{"show", "set", "accept"};
  if (std::ranges::find(actions, action) == actions.end())
    throw core::Refusal("state: " + shown(action) + " is not an action" + core::suggestion(action, actions));
  // The dataset may be an operand or --dataset.
  const auto file = invocation.value("file");
  const size_t values = action == "set" && !file ? 1 : 0;
  const bool has_operand = operands.size() == 3 + values;
  if (!has_operand && operands.size() != 2 + values)
    throw core::Refusal(
        "Usage: weir state show|accept MANIFEST [DATASET], or weir state set MANIFEST DATASET POSITION");
  const core::Filter filter = invocation.filter(has_operand ? operands[2] : "");
  const auto session =
      invocation.open(invocation.manifest(1), action == "show" ? core::Access::read : core::Access::write);
  if (action == "set")
    return print_states(invocation, set(*session, filter, file ? read_position(*file) : operands.back()));
  return print_states(invocation, action == "show" ? show(*session, filter) : accept(*session, filter));
}

}  // namespace weir::cli
