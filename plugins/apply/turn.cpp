// The step that ends a dataset's turn in the reload of a shared table. See `turn` in plugin.h.
#include <weir/builder.hpp>

#include <filesystem>
#include <format>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

// By name, since another dataset has other aliases.
void save_keys(Commit& commit) {
  if (commit.spool.has_unknown_reject()) return;
  const std::string key = join(commit.layout.key_aliases(), ", ", [](const AliasedColumn& one) {
    return one.alias + " AS " + duck::name(one.column.name);
  });
  commit.scratch.execute(std::format("COPY (SELECT {} FROM {}) TO {} (FORMAT parquet)", key,
                                     commit.spool.seen(), duck::literal(commit.settings.turn.value().keys)));
}

// Makes `turn_keys`, in which this dataset has the number after the others'.
void load_keys(Commit& commit, const std::vector<Turn::Earlier>& earlier) {
  const Aliases key = commit.layout.key_aliases();
  commit.scratch.create_as(
      "turn_keys", std::format("SELECT {}, {}::INT AS dataset FROM {}",
                               join(key, ", ", &AliasedColumn::alias), earlier.size(), commit.spool.seen()));
  const std::string values = join(key, ", ", [](const AliasedColumn& one) {
    return std::format("TRY_CAST({} AS {})", duck::name(one.column.name), duck::arrow_type(one.column.type));
  });
  for (size_t i = 0; i < earlier.size(); ++i) {
    const std::string file =
        std::format("read_parquet({}, hive_partitioning = false)", duck::literal(earlier[i].keys));
    if (!std::ranges::is_permutation(commit.scratch.describe(file).names(),
                                     commit.layout.columns().key().names()))
      throw config_error("it no longer has the key of the others in its table; run with '--reload --force'");
    commit.scratch.execute(std::format("INSERT INTO turn_keys SELECT {}, {} FROM {}", values, i, file));
  }
}

void clear_values(Commit& commit, const std::vector<Turn::Earlier>& earlier) {
  std::vector<Turn::Earlier> all = earlier;
  all.push_back({.columns = commit.dataset.state.columns, .keeps_values = commit.settings.keeps_on_null});
  const auto is_uneven = [&](const Column& column) {
    const auto has_it = [&](const Turn::Earlier& one) { return one.columns.contains(column.name); };
    const auto keeps_it = [&](const Turn::Earlier& one) { return has_it(one) && one.keeps_values; };
    // To clear a column that they have all dropped would give each row a version.
    return column.key == 0 && !std::ranges::all_of(all, has_it) && std::ranges::none_of(all, keeps_it) &&
           (std::ranges::any_of(all, has_it) || !commit.facts.has_history);
  };
  const Aliases uneven = commit.layout.aliases_where(is_uneven);
  if (uneven.empty()) return;

  const Schema columns{{"name", Kind::text}, {"dataset", Kind::int32}};
  BatchBuilder given(columns);
  for (size_t i = 0; i < all.size(); ++i) {
    for (const auto& [name, type] : all[i].columns) given.append_row({name, std::to_string(i)});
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
  if (commit.facts.reload || commit.facts.ignores_deletes ||
      std::ranges::any_of(*earlier, &Turn::Earlier::keeps_rows))
    return;
  const auto has_keys = [](const Turn::Earlier& one) { return std::filesystem::exists(one.keys); };
  if (commit.spool.has_unknown_reject() || !std::ranges::all_of(*earlier, has_keys)) {
    commit.dataset.context.warn(unknown_key_warning);
    return;
  }
  load_keys(commit, *earlier);
  commit.spool.keep_stored_rows_of("(SELECT * EXCLUDE dataset FROM turn_keys)");
  delete_unseen(commit);
  clear_values(commit, *earlier);
}

}  // namespace weir::apply
