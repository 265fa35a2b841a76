// state show, state set and state accept.
#include "core/report/text_table.hpp"
#include "core/run/runner.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

std::string label_of(const core::DatasetState& state) {
  return state.source.empty() ? state.dataset : state.dataset + " (" + state.source + ")";
}

void print_states(const Invocation& invocation, const std::string& pipeline,
                  const std::vector<core::DatasetState>& states) {
  Json datasets = Json::array();
  core::TextTable table({"dataset", ">generation", "position", "kept by"});
  for (const auto& state : states) {
    Json& entry = datasets.emplace_back(Json{{"name", state.dataset}});
    if (!state.source.empty()) entry["source"] = state.source;
    const auto position = state.position();
    entry["generation"] = state.generation;
    entry["position"] = position ? Json(*position) : Json();
    entry["fingerprint"] = state.fingerprint;
    entry["checkpoints"] = state.checkpoints;
    table.add({label_of(state), std::to_string(state.generation), position.value_or(""),
               state.reading_component()});
  }
  invocation.print({{"pipeline", pipeline}, {"status", "ok"}, {"datasets", datasets}}, table.render());
}

std::vector<core::DatasetState> show(core::Session& session, const core::Filter& filter) {
  std::vector<core::DatasetState> states;
  for (const auto& [scope, state] : session.states()) {
    if (filter.has(state)) states.push_back(state);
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

std::vector<core::DatasetState> set(core::Session& session, const core::Filter& filter,
                                    const std::string& value) {
  const auto plans = core::make_plan(session, filter).datasets;
  if (plans.size() != 1)
    throw core::Refusal("a position belongs to one dataset of one source; name it, and use --source");
  const core::DatasetPlan& plan = plans.front();
  if (plan.error) throw plan.error->at(plan.label());
  if (plan.fingerprint.is_null())
    throw core::Refusal(plan.label() + " is read whole each time, so it has no position");
  const bool whole_checkpoint = Json::parse(value, nullptr, false).is_object();
  if (!whole_checkpoint && !plan.detector) {
    throw core::Refusal(
        "the " + plan.source->plugin.component->title() +
        " keeps its own position; give a whole checkpoint, as 'weir state show --json' prints it");
  }
  std::vector states{session.state_of(plan.name, plan.source->name)};
  const std::string component = plan.detector ? core::stages_of(plan).front().id : plan.source_component();
  states.front().checkpoints[component] = whole_checkpoint ? Json::parse(value) : Json{{"position", value}};
  states.front().fingerprint = plan.fingerprint;
  // The plugins are the judges of the value.
  const auto trial =
      core::run_pipeline(session, filter, {.mode = core::Mode::plan, .assumed_state = states.front()});
  if (!trial->ok()) throw core::Refusal("the position was not set");
  store(session, states, !whole_checkpoint);
  return states;
}

int state(Invocation& invocation) {
  const auto& operands = invocation.operands();
  const std::string& action = operands.front();
  const std::vector<std::string> actions{"show", "set", "accept"};
  if (std::ranges::find(actions, action) == actions.end())
    throw core::Refusal("state: " + shown(action) + " is not an action" + core::suggestion(action, actions));
  // The dataset may be an operand or --dataset.
  const size_t values = action == "set" ? 1 : 0;
  const bool has_operand = operands.size() == 3 + values;
  if (!has_operand && operands.size() != 2 + values)
    throw core::Refusal(
        "Usage: weir state show|accept MANIFEST [DATASET], or weir state set MANIFEST DATASET POSITION");
  const core::Filter filter = invocation.filter(has_operand ? operands[2] : "");
  const auto session =
      invocation.open(invocation.manifest(1), action == "show" ? core::Access::read : core::Access::write);
  std::vector<core::DatasetState> states;
  if (action == "set") {
    states = set(*session, filter, operands.back());
  } else {
    states = action == "show" ? show(*session, filter) : accept(*session, filter);
  }
  print_states(invocation, session->manifest().name, states);
  return exit_done;
}

}  // namespace

Command state_command() {
  return {
      "state",
      "show|set|accept MANIFEST [DATASET] [POSITION]",
      2,
      4,
      "Read or set a position, or accept a changed definition\n\n"
      "  show    prints each dataset's position\n"
      "  set     makes the next run resume from POSITION: a watermark value, or a whole checkpoint in JSON\n"
      "  accept  keeps the position although the key, query, detector or transforms have changed",
      {dataset_flag(), source_flag()},
      state};
}

}  // namespace weir::cli
