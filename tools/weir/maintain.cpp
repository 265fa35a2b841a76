// maintain: tidies the pipeline's tables, and builds the indexes that were deferred.
#include "core/engine/control_tables.hpp"
#include "core/plan/rules.hpp"
#include "core/report/text_table.hpp"
#include "core/support/log.hpp"
#include "core/support/secrets.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

// Each with the key to index, if its index is deferred.
std::map<Table, std::vector<std::string>> tables_to_tidy(core::Session& session, const core::Filter& filter) {
  const core::Manifest& manifest = session.manifest();
  std::map<Table, std::vector<std::string>> tables;
  for (const auto& [scope, state] : session.states()) {
    if (!filter.has(session.manifest(), state)) continue;
    const auto settings = core::settings_for(manifest, core::known_as(manifest, state));
    for (core::OwnedTable owned : state.tables) {
      if (!owned.role.empty()) owned.table.options = settings.target.of(*manifest.target.component);
      tables[owned.table] =
          settings.indexes == core::Indexes::deferred ? owned.key : std::vector<std::string>();
    }
  }
  if (!filter.datasets.empty() && tables.empty())
    throw core::Refusal("no loaded dataset matches " + shown(filter.datasets.front()));
  for (const core::ControlTable* control : core::control_tables().all()) {
    if (filter.datasets.empty()) tables[control->in(session.naming())];
  }
  return tables;
}

std::optional<Chores> tidy(core::TargetHandle& target, Table table, const std::vector<std::string>& key) {
  auto columns = target.describe(table);
  if (!columns) return std::nullopt;
  Chores chores = target.maintain(table);
  if (!key.empty() && columns->has_all(key) && target.component().can(WEIR_TARGET_INDEXES)) {
    columns->set_key(key);
    table.flags = WEIR_TABLE_INDEX;
    target.transact({}, [&] { target.prepare(table, *columns); });
    chores["indexes in place"] = 1;
  }
  return chores;
}

}  // namespace

int maintain_command(Invocation& invocation) {
  const auto session = invocation.open(invocation.manifest(), core::Access::write);
  Json results = Json::array();
  core::TextTable text({"table", "done"});
  bool ok = true;
  for (const auto& [table, key] : tables_to_tidy(*session, invocation.filter())) {
    Json result{{"table", table.full_name()}, {"status", "ok"}};
    try {
      std::optional<Chores> chores;
      session->with_target([&](core::TargetHandle& target) { chores = tidy(target, table, key); });
      if (!chores) continue;
      std::erase_if(*chores, [](const auto& chore) { return chore.second == 0; });
      result["done"] = *chores;
      const auto phrase = [](const auto& chore) {
        return core::with_separators(chore.second) + " " + chore.first;
      };
      text.add({table.full_name(), chores->empty() ? "nothing to do" : join(*chores, ", ", phrase)});
    } catch (const Error& error) {
      session->cancellation().throw_if_cancelled();
      core::log_error(invocation.pipeline() + ": " + table.full_name() + ": " + error.what());
      result.update({{"status", "failed"}, {"error", core::masked(error.what())}});
      text.add({table.full_name(), "failed"});
      ok = false;
    }
    results.push_back(std::move(result));
  }
  return invocation.finish(
      {{"pipeline", invocation.pipeline()}, {"status", ok ? "ok" : "failed"}, {"tables", results}},
      results.empty() ? "there are no tables yet\n" : text.render());
}

}  // namespace weir::cli
