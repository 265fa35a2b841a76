// The steps of a shared table's reload. See `turn` and `sweep` in plugin.h.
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

// What a turn leaves in its folder: a file of keys for each commit, and marks.
class TurnFolder {
 public:
  explicit TurnFolder(std::string path) : path_(std::move(path)) {
    for (; std::filesystem::exists(file(files_)); ++files_) {
      if (std::filesystem::exists(mark("snapshot", files_))) first_ = files_;
    }
  }

  size_t files() const { return files_; }
  std::string file(size_t number) const { return std::format("{}/{}.parquet", path_, number); }
  // The keys in earlier files have come again, or are gone.
  size_t first() const { return first_; }
  bool knows_keys() const {
    for (size_t i = first_; i < files_; ++i) {
      if (std::filesystem::exists(mark("unknown", i))) return false;
    }
    return files_ > 0;
  }

  // Gives its name.
  std::string add_file(bool starts_over, bool has_unknown_key) const {
    std::filesystem::create_directories(path_);
    if (starts_over) std::filesystem::create_directory(mark("snapshot", files_));
    if (has_unknown_key) std::filesystem::create_directory(mark("unknown", files_));
    return file(files_);
  }

 private:
  std::string mark(const char* name, size_t number) const {
    return std::format("{}/{}.{}", path_, number, name);
  }

  std::string path_;
  size_t files_ = 0;
  size_t first_ = 0;
};

// What one dataset gave.
struct Given {
  std::set<std::string> columns;
  bool keeps_values = false;
};

// Adds to `turn_keys`, and to `passing_keys` those that it deleted, or wrote before its last snapshot.
Given load_keys(Commit& commit, const Sweep::Turn& turn, size_t dataset) {
  const Aliases key = commit.layout.key_aliases();
  const std::string values = join(key, ", ", [&](const AliasedColumn& one) {
    return std::format("TRY_CAST({} AS {})", name_in_file(commit, one.column),
                       duck::arrow_type(one.column.type));
  });
  Schema there;
  const auto is_there = [&](const Column& one) {
    return commit.tables.main->columns().has(one.name) && there.has(name_in_file(commit, one));
  };
  const TurnFolder folder(turn.folder);
  for (size_t i = 0; i < folder.files(); ++i) {
    const std::string file =
        std::format("read_parquet({}, hive_partitioning = false)", duck::literal(folder.file(i)));
    there = commit.scratch().describe(file);
    if (!std::ranges::all_of(key, is_there, &AliasedColumn::column))
      throw config_error(
          "the datasets of its shared table no longer have one key; run with '--reload --force'");
    const char* is_given = i < folder.first() ? "false" : "is_given";
    commit.scratch().execute(
        std::format("INSERT INTO turn_keys SELECT {}, {} FROM {} WHERE {}", values, dataset, file, is_given));
    commit.scratch().execute(
        std::format("INSERT INTO passing_keys SELECT {}, {}, deleted FROM {} WHERE NOT {}", values, dataset,
                    file, is_given));
  }
  const auto names = commit.layout.columns().where(is_there).names();
  return {{names.begin(), names.end()}, turn.keeps_values};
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
  auto table = duck::fill(commit.scratch(), "turn_columns", columns);
  table.add(given.finish());
  table.finish();

  TargetTable& main = *commit.tables.main;
  main.load("stored_rows", commit.tables.aliases_in(main), std::nullopt);
  const auto is_even = [&](const Column& column) { return column.key == 0 && !is_uneven(column); };
  commit.run(
      "sweep/values",
      {{"stored_rows", "stored_rows"}, {"uneven", uneven}, {"even", commit.layout.aliases_where(is_even)}});
  commit.scratch().execute("DROP TABLE stored_rows");
}

}  // namespace

// The other columns that it gave are there too, but empty.
void save_keys(Commit& commit) {
  // In a log, only the keys from the last snapshot on are still there.
  const auto& snapshots = commit.spool.snapshots();
  const bool starts_over = commit.settings.feed && commit.settings.backfills && !snapshots.empty();
  const std::string file =
      TurnFolder(commit.settings.turn).add_file(starts_over, commit.spool.has_unknown_reject());
  const auto is_fed = [&](const Column& column) { return commit.layout.in_feed(column); };
  const std::string values = join(commit.layout.aliases_where(is_fed), ", ", [&](const AliasedColumn& one) {
    return (one.column.key > 0 ? one.alias : "NULL::BOOLEAN") + " AS " + name_in_file(commit, one.column);
  });
  commit.scratch().execute(std::format(
      "COPY (SELECT {0}, arrival >= {1} AS is_given, false AS deleted FROM {2} UNION ALL "
      "SELECT {0}, false, true FROM changes WHERE deleted AND seq IS NOT NULL) TO {3} (FORMAT parquet)",
      values, starts_over ? snapshots.back().begin * 2 : 0, commit.spool.seen(), duck::literal(file)));
}

Schema begin_sweep(DatasetContext& dataset) {
  // Its stored changes must sort after those of all the others.
  State& own = dataset.state;
  for (const Json& checkpoint : dataset.settings.peers) {
    const State peer(checkpoint.dump());
    own.sequence = std::max(own.sequence, peer.sequence);
    own.numbered_changes = std::max(own.numbered_changes, peer.numbered_changes);
  }
  Schema feed;
  for (const auto& [name, type] : own.columns) feed.emplace_back(name, parse_type(type));
  const Schema key = dataset.context.describe_table(main_table, feed).value_or(Schema()).key();
  feed.set_key(key.where([&](const Column& column) { return feed.has(column.name); }).names());
  return feed;
}

void sweep(Commit& commit) {
  const Sweep& wanted = commit.settings.sweep.value();
  const auto knows_keys = [](const Sweep::Turn& one) { return TurnFolder(one.folder).knows_keys(); };
  if (!std::ranges::all_of(wanted.turns, knows_keys)) {
    if (wanted.is_needed) {
      throw data_error(
          "rows that are gone from the source stay in its shared table for as long as one of that table's "
          "datasets rejects a row whose key is unknown; correct that row");
    }
    commit.dataset.context.warn(unknown_key_warning);
    return;
  }
  const std::string key = join(commit.layout.key_aliases(), ", ", &AliasedColumn::alias);
  commit.scratch().create_as("turn_keys", std::format("SELECT {}, 0 AS dataset FROM changes", key));
  commit.scratch().create_as("passing_keys", "SELECT *, false AS deleted FROM turn_keys");
  std::vector<Given> given;
  for (const Sweep::Turn& turn : wanted.turns) given.push_back(load_keys(commit, turn, given.size()));
  if (commit.scratch().count(commit.query("sweep/overwritten")) > 0)
    commit.dataset.backfill = "one dataset's earlier changes have overwritten another's rows";
  if (commit.facts.ignores_deletes && wanted.refusal.empty()) return;
  commit.spool.keep_stored_rows_of("(SELECT * EXCLUDE dataset FROM turn_keys)");
  const int64_t removed = delete_unseen(commit);
  if (removed > 0 && !wanted.refusal.empty()) {
    throw config_error(std::format("its shared table has rows that no source has ({} of them), and {}",
                                   removed, wanted.refusal));
  }
  check_removals(commit, removed);
  clear_values(commit, given);
}

}  // namespace weir::apply
