#include "core/plan/planner.hpp"

#include "core/manifest/plugin_defaults.hpp"
#include "core/plan/rules.hpp"
#include "core/plan/shards.hpp"
#include "core/support/names.hpp"

namespace weir::core {
namespace {

Table wanted_table(const DatasetPlan& plan, const Naming& naming) {
  return {naming.schema_for(plan.known_as.schema_name),
          naming.wanted_table(plan.known_as.name, plan.settings.table.value_or(""))};
}

void mark_shared_tables(std::vector<DatasetPlan>& datasets, const Naming& naming) {
  std::map<Table, std::vector<DatasetPlan*>> by_table;
  for (DatasetPlan& plan : datasets) by_table[wanted_table(plan, naming)].push_back(&plan);
  for (const auto& [table, plans] : by_table) {
    const auto other = std::ranges::find_if(
        plans, [&](const DatasetPlan* plan) { return plan->name != plans.front()->name; });
    if (other == plans.end()) continue;
    const auto historian = std::ranges::find_if(plans, [](const DatasetPlan* plan) {
      return plan->settings.history.enabled && !plan->settings.history.from;
    });
    for (DatasetPlan* plan : plans) {
      plan->shared = true;
      if (historian != plans.end()) plan->table_history = (*historian)->settings.history;
      plan->peer_count =
          static_cast<size_t>(std::ranges::count(plans, plan->source, &DatasetPlan::source)) - 1;
      if (plan->settings.table) continue;
      throw Refusal(plans.front()->name + " and " + (*other)->name + " would both land in " +
                    table.full_name() +
                    "; give one another 'table', put ${SOURCE_SCHEMA} in naming.schema, or name the same "
                    "'table' in both to share it");
    }
  }
}

// Names that were given before stay; the others keep clear of them.
void name_tables(std::vector<DatasetPlan>& datasets, Session& session) {
  const Naming& naming = session.naming();
  std::map<Table, Table> given;  // By wanted name.
  std::set<Table> taken;
  for (const auto& [scope, state] : session.states()) {
    const OwnedTable* stored = state.main_table();
    if (stored != nullptr) given.emplace(Table(stored->table.schema_name, stored->wanted), stored->table);
  }
  for (const DatasetPlan& plan : datasets) {
    const auto found = given.find(wanted_table(plan, naming));
    if (found != given.end()) taken.insert(naming.identity(found->second));
  }
  for (DatasetPlan& plan : datasets) {
    const Table wanted = wanted_table(plan, naming);
    if (!given.contains(wanted)) {
      const auto is_taken = [&](const std::string& name) {
        return taken.contains(naming.identity(Table(wanted.schema_name, name)));
      };
      given[wanted] = {wanted.schema_name, naming.distinct(wanted.name, is_taken)};
      taken.insert(naming.identity(given[wanted]));
    }
    plan.main = {main_role, given[wanted], wanted.name};
    plan.main.table.options = plan.settings.target.of(*session.manifest().target.component);
  }
}

void refuse_clashing_side_tables(const std::vector<DatasetPlan>& datasets, const Naming& naming) {
  std::map<Table, std::string> mains;
  for (const DatasetPlan& plan : datasets) mains[naming.identity(plan.main.table)] = plan.name;
  for (const DatasetPlan& plan : datasets) {
    for (const auto& [setting, is_on, role] :
         {std::tuple{"history", plan.settings.history.enabled, plugin_defaults::history_table},
          {"store_changes", plan.settings.store_changes, plugin_defaults::change_table},
          {"loads", plan.settings.loads.has_value(), plugin_defaults::latest_view}}) {
      const Table side = naming.table_for(role, plan.main.table);
      const auto found = mains.find(naming.identity(side));
      if (!is_on || found == mains.end()) continue;
      throw Refusal(found->second + " would land in " + side.full_name() + ", which '" + setting + "' of " +
                    plan.name + " needs; give it another 'table'");
    }
  }
}

// Integers and decimals of any width go together, as do floats.
Kind family(Type type) {
  if (type.is_integer()) return Kind::decimal;
  if (type.is_float()) return Kind::float64;
  return type.is_text() ? Kind::text : type.kind;
}

std::string structure_difference(const DatasetPlan& model, const DatasetPlan& plan) {
  const Schema& theirs = model.dataset.columns;
  const Schema& ours = plan.dataset.columns;
  for (const Column& column : theirs) {
    if (!keeps_column(plan.settings, column)) continue;
    if (!ours.has(column.name)) return "it lacks the column " + shown(column.name);
    const Type type = ours.named(column.name).type;
    if (family(type) != family(column.type))
      return "column " + shown(column.name) + " is " + type_name(type) + ", not " + type_name(column.type);
  }
  for (const Column& column : ours) {
    if (keeps_column(plan.settings, column) && !theirs.has(column.name))
      return "it has the extra column " + shown(column.name);
  }
  if (model.settings.key == plan.settings.key) return "";
  return "its key is " + Json(*plan.settings.key).dump() + ", not " + Json(*model.settings.key).dump();
}

void check_uniform_sources(std::vector<DatasetPlan>& datasets) {
  std::map<std::string, const DatasetPlan*> models;
  for (DatasetPlan& plan : datasets) {
    if (!plan.is_resolved || plan.has_no_columns_yet()) continue;
    const auto [model, first] = models.emplace(plan.name, &plan);
    const std::string difference = first ? "" : structure_difference(*model->second, plan);
    if (!difference.empty() && !plan.error) {
      plan.error =
          config_error("its structure differs from that in the source " + shown(model->second->source->name) +
                       ": " + difference + "; make them alike, or leave the column out with 'columns'");
    }
  }
}

// `writers` has the number of selected datasets for each table.
void note_columns_of_peers(std::vector<DatasetPlan>& datasets, const std::map<Table, size_t>& writers) {
  std::map<Table, std::vector<DatasetPlan*>> by_table;
  for (DatasetPlan& plan : datasets) {
    if (plan.shared && plan.is_resolved) by_table[plan.main.table].push_back(&plan);
  }
  for (const auto& [table, plans] : by_table) {
    std::optional<std::set<std::string>> names;
    if (plans.size() == writers.at(table)) names.emplace();
    for (const DatasetPlan* plan : names ? plans : std::vector<DatasetPlan*>()) {
      for (const Column& column : plan->dataset.columns) names->insert(column.name);
    }
    for (DatasetPlan* plan : plans) plan->columns_of_peers = names;
  }
}

bool may_have_companion(const DatasetPlan& plan) {
  const Component* detector = plan.settings.named_detector();
  return detector != nullptr && detector->extension<WeirReads>(WEIR_READS);
}

void drop_companions(std::vector<DatasetPlan>& datasets, const Manifest& manifest) {
  std::set<std::pair<std::string, std::string>> companions;
  for (const DatasetPlan& plan : datasets) {
    if (!plan.companion.empty()) companions.emplace(plan.known_as.schema_name, plan.companion);
  }
  std::erase_if(datasets, [&](const DatasetPlan& plan) {
    return companions.contains({plan.known_as.schema_name, plan.known_as.name}) &&
           !is_listed(manifest, plan.known_as);
  });
}

std::vector<SelectedDataset> list_selected(const std::vector<DatasetPlan>& datasets) {
  std::vector<SelectedDataset> selected;
  for (const DatasetPlan& plan : datasets) {
    selected.push_back({plan.source, plan.scope(), selection_of(plan), plan.needs_whole_runs});
    selected.back().selection.flags = WEIR_SELECTION_INACTIVE;
  }
  return selected;
}

// Datasets that write one table, or look into another's, must run in order. `loads` numbers whole runs.
void mark_whole_runs(std::vector<DatasetPlan>& datasets, const Naming& naming) {
  std::set<Table> looked_into;
  for (DatasetPlan& plan : datasets) {
    // One that the source has lost is in no group, but must stay with the others of its table.
    plan.needs_whole_runs = plan.shared && plan.error;
    if (plan.dataset.group.empty()) continue;
    const auto lookups = lookup_tables(plan);
    plan.needs_whole_runs = plan.shared || plan.settings.loads || !lookups.empty();
    for (const auto& name : lookups)
      looked_into.insert(naming.identity(naming.table_for(name, plan.main.table)));
  }
  for (DatasetPlan& plan : datasets) {
    if (looked_into.contains(naming.identity(plan.main.table))) plan.needs_whole_runs = true;
  }
}

bool groups_can_stream(const Manifest& manifest) {
  return !manifest.debug.any() && std::ranges::all_of(manifest.sources, [](const SourceEntry& one) {
    return one.plugin.component->can_follow();
  });
}

// A reload forgets the position, unless the source needs it to give all the rows again.
void describe_from_position(DatasetPlan& plan, Session& session, SourceHandle& source, bool reload,
                            bool erases) {
  const DatasetState state = session.state_of(plan.name, plan.source->name);
  const std::string checkpoint = state.checkpoint(plan.source_component());
  plan.plain_types = state.plain_types;
  const uint32_t flags = keyless_flag(plan, session.manifest()) | type_flags(plan, session.manifest());
  if (!reload) return describe_dataset(plan, source, checkpoint, flags);
  if (!erases && (plan.dataset.flags & WEIR_DATASET_FORGETS) != 0)
    return describe_dataset(plan, source, checkpoint, flags | WEIR_SELECTION_AGAIN);
  if (state.loaded && (state.left_out || !state.group.empty())) {
    try {
      describe_dataset(plan, source, checkpoint, flags);
      if (plan.can_be_mended()) return;
    } catch (const Error& error) {
      // A position that no longer holds is what many a reload is for.
      if (error.status() != WEIR_CONFIG) throw;
    }
  }
  describe_dataset(plan, source, "", flags);
}

void describe_and_resolve(DatasetPlan& plan, Session& session, SourceHandle& source,
                          const std::vector<Dataset>& listing, bool reload, bool erases) {
  try {
    describe_from_position(plan, session, source, reload, erases);
  } catch (const Error& error) {
    if (error.status() != WEIR_CONFIG || plan.source->name.empty()) throw;
    // Only its position may be at fault, and the other sources must still be compared with it.
    describe_dataset(plan, source, "",
                     keyless_flag(plan, session.manifest()) | type_flags(plan, session.manifest()));
    plan.error = error;
  }
  resolve_dataset(plan, session, source, listing);
}

}  // namespace

void apply_filter(std::vector<DatasetPlan>& datasets, const Filter& filter, bool whole_tables) {
  if (!filter.exactly.empty())
    std::erase_if(datasets, [&](const DatasetPlan& plan) { return !filter.exactly.contains(plan.name); });
  if (filter.datasets.empty()) return;
  const auto known = names_of(datasets, &DatasetPlan::name);
  // Any migration of one of these may call for a reload of them all.
  const auto goes_with_peers = [&](const DatasetPlan& plan) {
    return whole_tables || (filter.adds_log_peers && plan.shared && plan.needs_whole_runs &&
                            plan.source->plugin.component->can_follow());
  };
  std::set<Table> tables;
  for (const DatasetPlan& plan : datasets) {
    if (goes_with_peers(plan) && filter.has(plan.known_as)) tables.insert(plan.main.table);
  }
  std::erase_if(datasets, [&](const DatasetPlan& plan) {
    return !filter.has(plan.known_as) && !(goes_with_peers(plan) && tables.contains(plan.main.table));
  });
  if (datasets.empty()) {
    throw Refusal("no selected dataset matches " + shown(filter.datasets.front()) +
                  suggestion(filter.datasets.front(), known));
  }
}

Plan make_plan(Session& session, const Filter& filter, bool reload, bool erases) {
  session.know_target();
  Discovery found = discover(session, filter, true);
  mark_shared_tables(found.datasets, session.naming());
  name_tables(found.datasets, session);
  refuse_clashing_side_tables(found.datasets, session.naming());
  mark_whole_runs(found.datasets, session.naming());
  auto selected = list_selected(found.datasets);
  std::map<Table, size_t> writers;
  for (const DatasetPlan& plan : found.datasets) ++writers[plan.main.table];
  const bool sharded = filter.shard.count > 1;
  const auto own_tables =
      sharded ? tables_of_shard(found.datasets, filter.shard, session) : std::set<Table>();
  const auto is_left_to_others = [&](const DatasetPlan& plan) {
    return filter.except.contains(plan.name) || (sharded && !own_tables.contains(plan.main.table));
  };
  apply_filter(found.datasets, filter, reload);
  std::erase_if(found.datasets, [&](const DatasetPlan& plan) {
    return is_left_to_others(plan) && !may_have_companion(plan);
  });
  for (const auto& [source, listing] : found.listings) {
    for (DatasetPlan& plan : found.datasets) {
      if (plan.source != source || plan.error) continue;
      try {
        session.with_source(*source, [&](SourceHandle& handle) {
          describe_and_resolve(plan, session, handle, listing, reload, erases);
        });
      } catch (const Error& error) {
        session.cancellation().throw_if_cancelled();
        plan.error = error;
      }
    }
  }
  drop_companions(found.datasets, session.manifest());
  std::erase_if(found.datasets, is_left_to_others);
  check_uniform_sources(found.datasets);
  note_columns_of_peers(found.datasets, writers);
  return {std::move(found.datasets), std::move(found.first_match), std::move(selected),
          groups_can_stream(session.manifest())};
}

}  // namespace weir::core
