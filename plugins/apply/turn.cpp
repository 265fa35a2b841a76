// The step that ends a dataset's turn in the reload of a shared table. See `turn` in plugin.h.
#include <weir/builder.hpp>

#include <filesystem>
#include <format>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

// In a file of keys. It goes by its place in the table, since another dataset may spell it otherwise.
std::string name_in_file(const Commit& commit, const Column& column) {
  return std::format("{}_{}", column.key > 0 ? "key" : "value",
                     commit.tables.main->columns().index_of(column.name));
}

// The other columns that it gave are there too, but empty.
void save_keys(Commit& commit) {
  if (commit.spool.has_unknown_reject()) return;
  const auto is_fed = [&](const Column& column) { return commit.layout.in_feed(column); };
  const std::string values = join(commit.layout.aliases_where(is_fed), ", ", [&](const AliasedColumn& one) {
    return (one.column.key > 0 ? one.alias : "NULL::BOOLEAN") + " AS " + name_in_file(commit, one.column);
  });
  commit.scratch.execute(std::format("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet)", values,
                                     commit.spool.seen(), duck::literal(commit.settings.turn.value().keys)));
}

// What one dataset gave.
struct Given {
  std::set<std::string> columns;
  bool keeps_values = false;
};

// Makes `turn_keys`, whose datasets are numbered as in the result.
std::vector<Given> load_keys(Commit& commit, const std::vector<Turn::Earlier>& earlier) {
  const Aliases key = commit.layout.key_aliases();
  commit.scratch.create_as(
      "turn_keys", std::format("SELECT {}, 0 AS dataset FROM {}", join(key, ", ", &AliasedColumn::alias),
                               commit.spool.seen()));
  const auto given_by = [&](bool keeps_values, const std::function<bool(const Column&)>& has) {
    const auto names = commit.layout.columns().where(has).names();
    return Given{{names.begin(), names.end()}, keeps_values};
  };
  std::vector<Given> all{
      given_by(commit.settings.keeps_on_null, [&](const Column& one) { return commit.layout.in_feed(one); })};
  const std::string values = join(key, ", ", [&](const AliasedColumn& one) {
    return std::format("TRY_CAST({} AS {})", name_in_file(commit, one.column),
                       duck::arrow_type(one.column.type));
  });
  for (const Turn::Earlier& other : earlier) {
    const std::string file =
        std::format("read_parquet({}, hive_partitioning = false)", duck::literal(other.keys));
    const Schema there = commit.scratch.describe(file);
    const auto is_there = [&](const Column& one) {
      return commit.tables.main->columns().has(one.name) && there.has(name_in_file(commit, one));
    };
    if (!std::ranges::all_of(key, is_there, &AliasedColumn::column))
      throw config_error("it no longer has the key of the others in its table; run with '--reload --force'");
    commit.scratch.execute(
        std::format("INSERT INTO turn_keys SELECT {}, {} FROM {}", values, all.size(), file));
    all.push_back(given_by(other.keeps_values, is_there));
  }
  return all;
}

void clear_values(Commit& commit, const std::vector<Given>& all) {
  const auto is_uneven = [&](const Column& column) {
    const auto has_it = [&](const Given& one) { return one.columns.contains(column.name); };
    const auto keeps_it = [&](const Given& one) { return has_it(one) && one.keeps_values; };
    // A column that they have all dropped keeps its old values.
    return std::ranges::any_of(all, has_it) && !std::ranges::all_of(all, has_it) &&
           std::ranges::none_of(all, keeps_it);
  };
  const Aliases uneven = commit.layout.aliases_where(is_uneven);
  if (uneven.empty()) return;

  const Schema columns{{"name", Kind::text}, {"dataset", Kind::int32}};
  BatchBuilder given(columns);
  for (size_t i = 0; i < all.size(); ++i) {
    for (const std::string& name : all[i].columns) given.append_row({name, std::to_string(i)});
  }
  auto table = duck::fill(commit.scratch, "turn_columns", columns);
  table.add(given.finish());
  table.finish();

  TargetTable& main = *commit.tables.main;
  main.load("stored_rows", commit.tables.aliases_in(main), std::nullopt);
  const auto is_even = [&](const Column& column) { return column.key == 0 && !is_uneven(column); };
  commit.run(
      "end_turn",
      {{"stored_rows", "stored_rows"}, {"uneven", uneven}, {"even", commit.layout.aliases_where(is_even)}});
  commit.scratch.execute("DROP TABLE stored_rows");
}

}  // namespace

void end_turn(Commit& commit) {
  const auto& earlier = commit.settings.turn.value().earlier;
  if (!earlier) {
    save_keys(commit);
    return;
  }
  if (commit.facts.reload || commit.facts.ignores_deletes) return;
  const auto has_keys = [](const Turn::Earlier& one) { return std::filesystem::exists(one.keys); };
  if (commit.spool.has_unknown_reject() || !std::ranges::all_of(*earlier, has_keys)) {
    commit.dataset.context.warn(unknown_key_warning);
    return;
  }
  const auto given = load_keys(commit, *earlier);
  commit.spool.keep_stored_rows_of("(SELECT * EXCLUDE dataset FROM turn_keys)");
  delete_unseen(commit);
  clear_values(commit, given);
}

}  // namespace weir::apply
