// The steps that decide what is in `changes`: the feed's rows, and the deletes that snapshots imply.
#include <weir/rejection.hpp>

#include <format>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

Aliases key_and_date(const Commit& commit) {
  const std::string& date = commit.settings.history.from;
  return commit.layout.aliases_where([&](const Column& one) { return one.key > 0 || one.name == date; });
}

// Loads `stored_keys`, with at least those of the snapshot's scope.
void load_stored_keys(Commit& commit, const Snapshot& snapshot) {
  if (snapshot.lists_unseen) {
    commit.scratch().create_as("stored_keys", "SELECT *, NULL::TIMESTAMPTZ AS deleted_at FROM unseen_keys");
    return;
  }
  Aliases wanted = key_and_date(commit);
  if (commit.facts.marks_deletes) wanted.push_back(commit.tables.delete_mark());
  std::optional<Match> match;
  if (!snapshot.scope_value.empty()) {
    match = match_text(snapshot.scope_column, snapshot.scope_value);
  } else if (!snapshot.scope_column.empty()) {
    // No scan can match NULL.
    wanted.push_back({{snapshot.scope_column, Kind::text}, "scope"});
  }
  commit.tables.main->load("stored_keys", wanted, commit.facts.replaces ? no_rows() : match);
}

void load_version_keys(Commit& commit) {
  Aliases wanted = commit.layout.key_aliases();
  wanted.push_back({{to_column, Kind::instant}, "valid_to"});
  commit.tables.history->load("version_keys", wanted, std::nullopt);
}

// A detector has left out the row that is right, so the others of its key cannot be told from it.
void refuse_stored_repeats(Commit& commit) {
  // Grouping takes a fraction of the room that sorting does.
  const int64_t partitions = commit.dataset.partitions_for(commit.scratch().count("stored_keys") / 4,
                                                           commit.layout.columns().key().size());
  for (int64_t number = 0; number < partitions; ++number) {
    Variables own = one_partition(number, partitions);
    own["seen"] = commit.spool.seen();
    const auto keys = commit.scratch().rows("FROM " + commit.query("find_unchanged/stored_twice", own));
    if (keys.empty()) continue;
    throw config_error(
        std::format("its table has more than one row with the key {}, which Weir did not write; '--reload' "
                    "removes those that the source does not have",
                    shown(join(keys.front()))));
  }
}

Variables edges_of(Commit& commit, const Snapshot& snapshot) {
  return {{"begin", std::to_string(snapshot.begin * 2)},
          {"end", std::to_string(snapshot.end * 2)},
          {"seen", commit.spool.seen()}};
}

int64_t add_deletes(Commit& commit, const Snapshot& snapshot) {
  const bool scoped = !snapshot.scope_column.empty();
  load_stored_keys(commit, snapshot);
  // The other datasets of a shared table may have another key.
  if (commit.facts.mends || !commit.settings.shared) refuse_keyless_rows(commit, "stored_keys");
  if (commit.spool.has_unchanged_rows() && !commit.facts.mends && !commit.settings.shared)
    refuse_stored_repeats(commit);
  if (commit.facts.mends && commit.facts.has_history) load_version_keys(commit);
  Variables own = edges_of(commit, snapshot);
  own["comes_first"] = snapshot.begin == 0;
  own["scope_is_empty"] = scoped && snapshot.scope_value.empty();
  own["in_scope"] = scoped ? std::format("coalesce({}, '') = {}", commit.layout.alias(snapshot.scope_column),
                                         duck::literal(snapshot.scope_value))
                           : "true";
  own["as_of"] = snapshot.as_of == 0
                     ? "NULL"
                     : duck::value_literal(Kind::instant, format_timestamp(snapshot.as_of, true));
  const bool corrects_dates =
      commit.facts.dated && !snapshot.scope_value.empty() && !commit.facts.has_sequences;
  if (corrects_dates) own["sequenced"] = false;
  const int64_t removed = commit.run("snapshot_deletes/add", own);
  if (corrects_dates) commit.run("snapshot_deletes/withdraw", own);
  return removed;
}

bool implies_deletes(const Commit& commit, const Snapshot& snapshot) {
  if (commit.facts.ignores_deletes) return false;
  // A reload looks at the stored rows once, at its end.
  if (snapshot.scope_column.empty())
    return !commit.settings.shared && !(commit.facts.reload && snapshot.begin == 0);
  return !commit.facts.reload && commit.layout.columns().has(snapshot.scope_column) &&
         commit.tables.main->exists();
}

}  // namespace

void check_removals(Commit& commit, int64_t removed) {
  if (removed == 0 || !commit.settings.removals.applies()) return;
  commit.settings.removals.check(removed, commit.facts.replaces ? 0 : commit.tables.live_rows());
}

void collect_changes(Commit& commit) {
  commit.run("collect_changes", {{"feed", commit.spool.feed()}});
  commit.spool.drop_feed();
  if (!commit.facts.has_change_table && !commit.facts.logs_in_main) return;
  Schema logged = numbered(commit.layout.columns());
  logged.insert(logged.end(), {{"arrival", Kind::int64},
                               {"op", Kind::text},
                               {"seq", Kind::text},
                               {"time", Kind::instant},
                               {"is_behind", Kind::boolean}});
  commit.scratch().create("logged", logged);
}

void find_unchanged(Commit& commit) {
  const std::string keys = commit.query("find_unchanged/keys");
  Aliases wanted = commit.layout.key_aliases();
  wanted.push_back(commit.tables.delete_mark());
  commit.tables.main->load("stored_keys", wanted,
                           commit.dataset.match_for(keys, commit.layout.columns().key()));
  commit.run("find_unchanged/find", {{"keys", keys}});
  commit.spool.note_unchanged("unchanged_keys");
  refuse_stored_repeats(commit);
}

void reject_repeated_keys(Commit& commit) {
  const Schema key = numbered(commit.layout.columns()).key();
  const std::string seen = commit.spool.seen();
  // Grouping takes a fraction of the room that sorting does.
  const int64_t partitions = commit.dataset.partitions_for(commit.spool.arrivals() / 4, key.size());
  commit.scratch().create("repeated", key);
  for (int64_t number = 0; number < partitions; ++number) {
    Variables own = one_partition(number, partitions);
    own["seen"] = seen;
    commit.run("reject_repeated_keys/find", own);
  }
  if (commit.scratch().count("repeated") == 0) return;

  const Schema columns =
      commit.layout.columns().where([&](const Column& column) { return commit.layout.in_feed(column); });
  const auto reject = [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows; ++row) {
      commit.out.reject(
          reject_row(columns, batch, row, "",
                     "another row has the same key, and nothing says which of them counts; name "
                     "a 'key' that is unique, or order them with 'history: {from: ...}'"));
    }
  };
  commit.dataset.query(commit.query("reject_repeated_keys/rejected", {{"seen", seen}}), columns, reject);
  commit.run("reject_repeated_keys/remove");
  commit.spool.keep_stored_rows_of("repeated");
}

void replay_stored_rows(Commit& commit) {
  if (!commit.tables.main->exists()) return;
  const auto& snapshots = commit.spool.snapshots();
  const std::string& scope_column = std::ranges::find_if(snapshots, &Snapshot::is_stored)->scope_column;
  if (!commit.layout.columns().has(scope_column)) {
    // Then every stored row has come again, in its place.
    if (!commit.facts.is_incomplete) return;
    throw config_error(
        std::format("the source no longer has some of its rows, and without the column {} they cannot be "
                    "told from those that come again; '--reload --force' removes them",
                    scope_column));
  }
  Aliases wanted = key_and_date(commit);
  wanted.insert(wanted.end(), {{{scope_column, Kind::text}, "scope"}, commit.tables.delete_mark()});
  commit.tables.main->load("scoped_keys", wanted, commit.facts.reload ? std::nullopt : commit.changed_keys());

  const Schema columns{{"scope", Kind::text}, {"arrival", Kind::int64}};
  BatchBuilder scopes(columns);
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.is_stored) scopes.append_row({snapshot.scope_value, std::to_string(snapshot.begin * 2)});
  }
  auto table = duck::fill(commit.scratch(), "stored_scopes", columns);
  table.add(scopes.finish());
  table.finish();

  commit.run("replay_stored_rows", {{"scope", commit.layout.alias(scope_column)}});
  if (commit.facts.reload) commit.spool.keep_stored_rows_of("kept_keys");
}

void snapshot_deletes(Commit& commit) {
  const Facts& is = commit.facts;
  if (is.reload && !is.replaces && commit.spool.has_unknown_reject())
    commit.dataset.context.warn(unknown_key_warning);
  int64_t removed = 0;
  for (const Snapshot& snapshot : commit.spool.snapshots()) {
    if (snapshot.is_stored) continue;
    if (commit.spool.has_unchanged_rows() && !is.unique_keys && !is.dated) {
      const Variables edges = edges_of(commit, snapshot);
      if (commit.scratch().count(commit.query("snapshot_deletes/inside", edges)) > 0)
        commit.run("snapshot_deletes/overrule", edges);
    }
    if (!implies_deletes(commit, snapshot)) continue;
    if (snapshot.has_unknown_reject) {
      commit.dataset.context.warn(unknown_key_warning);
    } else {
      removed += add_deletes(commit, snapshot);
    }
  }
  // In a reload only the net difference counts.
  if (!is.reload) check_removals(commit, removed);
}

int64_t delete_unseen(Commit& commit) { return add_deletes(commit, {.end = commit.spool.arrivals() + 1}); }

void close_orphans(Commit& commit) {
  commit.tables.main->load("stored_keys", commit.layout.key_aliases(), std::nullopt);
  load_version_keys(commit);
  commit.run("close_orphans", {{"seen", commit.spool.seen()}});
}

void reload_deletes(Commit& commit) {
  const Variables edges = edges_of(commit, {.end = commit.spool.arrivals()});
  const bool repairs = commit.settings.repair;
  if (repairs && commit.settings.deletes != Deletes::hard)
    commit.kept_rows += commit.scratch().count(commit.query("reload_deletes/unseen", edges));
  if (!(repairs && commit.facts.ignores_deletes) && !commit.spool.has_unknown_reject())
    commit.run("reload_deletes/add", edges);
}

void check_reload(Commit& commit) {
  // Most of a shared table's are the other datasets', which will come back.
  if (commit.kept_rows > 0 && !commit.settings.shared) {
    commit.dataset.context.log(
        WEIR_LOG_INFO,
        std::format("it keeps {} rows that the source no longer has, which only '--reload --force' removes",
                    commit.kept_rows));
  }
  commit.settings.removals.check(commit.counts->deleted, commit.live_rows);
}

}  // namespace weir::apply
