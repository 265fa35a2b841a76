#include "core/plan/shards.hpp"

#include "core/support/names.hpp"

namespace weir::core {
namespace {

// Names that must go to one shard. The root of a set is its least name, so all shards agree on it.
class DisjointSets {
 public:
  std::string root(std::string name) const {
    while (parents_.contains(name)) name = parents_.at(name);
    return name;
  }

  void unite(const std::string& one, const std::string& other) {
    const std::set<std::string> both{root(one), root(other)};
    if (both.size() == 2) parents_[*both.rbegin()] = *both.begin();
  }

 private:
  std::map<std::string, std::string> parents_;
};

void require_shardable(const Manifest& manifest) {
  if (const Component& target = *manifest.target.component; target.can(WEIR_TARGET_ONE_WRITER)) {
    throw Refusal(
        "--shard: the " + target.title() +
        " allows one writer at a time, so shards would only wait for each other; run without --shard");
  }
  if (manifest.has_sql_hooks()) {
    throw Refusal(
        "--shard: 'hooks.before' and 'hooks.after' run once a run, but no shard knows when the others start "
        "or end; move them to the scheduler");
  }
}

}  // namespace

std::set<Table> tables_of_shard(const std::vector<DatasetPlan>& datasets, Shard shard, Session& session) {
  require_shardable(session.manifest());
  const Naming& naming = session.naming();
  const auto name_of = [&](const Table& table) { return "table " + naming.identity(table).full_name(); };
  std::set<std::string> written;
  for (const DatasetPlan& plan : datasets) written.insert(name_of(plan.main.table));

  DisjointSets sets;
  for (const DatasetPlan& plan : datasets) {
    const std::string own = name_of(plan.main.table);
    if (!plan.dataset.group.empty()) sets.unite(own, "group " + plan.dataset.group);
    for (const auto& role : lookup_tables(plan)) {
      const std::string other = name_of(naming.table_for(role, plan.main.table));
      if (written.contains(other)) sets.unite(own, other);
    }
  }

  std::set<Table> tables;
  for (const DatasetPlan& plan : datasets) {
    if (std::stoull(stable_hash(sets.root(name_of(plan.main.table))), nullptr, 16) % shard.count ==
        shard.index)
      tables.insert(plan.main.table);
  }
  return tables;
}

}  // namespace weir::core
