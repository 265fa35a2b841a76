// drop: removes what the pipeline made.
#include <unistd.h>

#include <iostream>
#include <ranges>

#include "core/engine/control_tables.hpp"
#include "core/plan/rules.hpp"
#include "core/plan/target_id.hpp"
#include "core/support/log.hpp"
#include "core/support/names.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

struct DropPlan {
  std::vector<Scope> scopes;
  std::set<Table> tables;
  std::set<Table> adopted;  // These stay.
  std::set<Table> shared;   // So do these.
};

DropPlan plan_drop(core::Session& session, const core::Filter& filter) {
  DropPlan plan;
  std::map<Table, std::string> still_used;
  std::set<Table> of_selected;
  for (const Scope& scope : session.scopes()) {
    const auto found = session.states().find(scope.name);
    const bool is_dataset = found != session.states().end();
    const bool goes = is_dataset ? filter.has(session.manifest(), found->second)
                                 : filter.datasets.empty() && scope.name != core::target_id_scope;
    if (goes) plan.scopes.push_back({.name = scope.name, .generation = scope.generation});
    if (!is_dataset) continue;
    for (const auto& owned : found->second.tables) {
      if (goes) (owned.adopted ? plan.adopted : plan.tables).insert(owned.table);
      if (goes && core::is_selected(session.manifest(), core::known_as(session.manifest(), found->second)))
        of_selected.insert(owned.table);
      if (!goes) still_used[owned.table] = found->second.dataset;
    }
  }
  for (const auto& [table, dataset] : still_used) {
    if (plan.tables.erase(table) == 0) continue;
    // The next run would bring its rows a second time.
    if (of_selected.contains(table)) {
      throw core::Refusal(table.full_name() + " is also written by " + dataset +
                          "; first take the datasets that are to go out of the selection, or name them all "
                          "to drop the table too");
    }
    plan.shared.insert(table);
  }
  return plan;
}

std::string lines(const std::string& verb, const std::set<Table>& tables) {
  return join(tables, "",
              [&](const Table& one) { return verb + " " + core::one_line(one.full_name()) + "\n"; });
}

void confirm(const DropPlan& plan, const Invocation& invocation) {
  std::cerr << lines("would drop", plan.tables);
  if (isatty(STDIN_FILENO) == 0)
    throw core::Refusal("nothing was dropped; pass --yes to confirm without a terminal");
  std::cerr << "Drop these, and the state that " << core::one_line(invocation.pipeline())
            << " keeps for them? [y/N] ";
  const std::string answer = lower_case(trimmed(invocation.read_line()));
  if (answer != "y" && answer != "yes") throw Error(WEIR_CANCELLED, "nothing was dropped");
}

void remove(core::Session& session, const DropPlan& plan, bool whole_pipeline) {
  session.with_target([&](core::TargetHandle& target) {
    std::vector<Table> records;
    for (const auto* control : core::control_tables().all()) {
      const Table table = control->in(session.naming());
      if (whole_pipeline && target.component().can(WEIR_TARGET_DELETE) && target.describe(table))
        records.push_back(table);
    }
    if (plan.scopes.empty() && records.empty()) return;
    const Match own = core::rows_of_pipeline(session.manifest().name);
    auto scopes = plan.scopes;
    // Once the datasets are gone, nothing else would tell that the slot is one of release 1.0.
    if (const auto id = core::unsaved_target_id("", session.scopes()); id && session.target_id().empty())
      scopes.push_back(*id);
    target.transact(scopes, [&] {
      // From the last name back, so that a view goes before the table that it is named after.
      for (const Table& table : std::views::reverse(plan.tables)) target.drop(table);
      for (const Table& table : records) target.write(table, WEIR_WRITE_DELETE, own.columns, own.rows);
    });
  });
}

// The target's id goes last, so that a drop that fails here can be tried again.
void clean_up_sources(core::Session& session) {
  for (const auto& source : session.manifest().sources) {
    if (core::needs_cleanup(source))
      session.with_source(source, [](core::SourceHandle& handle) { handle.cleanup(); });
  }
  session.with_target([&](core::TargetHandle& target) {
    for (const Scope& id : target.load_scopes(core::target_id_scope))
      target.transact({{.name = id.name, .generation = id.generation}});
  });
}

}  // namespace

int drop_command(Invocation& invocation) {
  const core::Filter filter = invocation.filter();
  // Read-only while it asks, so that the target is not held meanwhile. The generations guard the gap.
  const DropPlan plan = plan_drop(*invocation.open(invocation.manifest(), core::Access::read), filter);
  if (!filter.datasets.empty() && plan.scopes.empty())
    throw core::Refusal("no loaded dataset matches " + shown(filter.datasets.front()));
  if (!invocation.has("yes")) confirm(plan, invocation);
  const auto session = invocation.open(invocation.manifest(), core::Access::write);
  remove(*session, plan, filter.datasets.empty());
  if (filter.datasets.empty()) clean_up_sources(*session);
  std::set<Table> kept = plan.adopted;
  kept.insert(plan.shared.begin(), plan.shared.end());
  return invocation.finish({{"pipeline", invocation.pipeline()},
                            {"status", "ok"},
                            {"dropped", core::names_of(plan.tables, &Table::full_name)},
                            {"kept", core::names_of(kept, &Table::full_name)}},
                           plan.scopes.empty()
                               ? "there was nothing to drop in the target\n"
                               : lines("dropped", plan.tables) + lines("kept the adopted", plan.adopted) +
                                     lines("kept the shared", plan.shared));
}

}  // namespace weir::cli
