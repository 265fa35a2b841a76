// The steps that make `timeline`: for each key, what is stored and what is new, in the one order that counts.
#include <weir/rejection.hpp>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

void report_faults(Commit& commit, const std::string& reason) {
  Schema columns = commit.layout.columns();
  // The column at fault goes under a name that a rejection leaves out of the row.
  columns.emplace_back(WEIR_COLUMN_OPERATION, Kind::text);
  commit.dataset.query(commit.query("reject_faults/rejected"), columns, [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows; ++row)
      commit.out.reject(reject_row(columns, batch, row, batch.columns.back().text(row), reason));
  });
}

bool find_faults(Commit& commit, std::string_view sql) {
  commit.scratch().create_as("faults", "FROM " + commit.query(sql));
  return commit.scratch().count("faults") > 0;
}

// The source may still have such a row whole, and then a backfill brings it.
bool reject_orphans(Commit& commit, std::string_view sql) {
  if (!find_faults(commit, sql)) return false;
  if (!commit.dataset.ask_for_backfill("its table lacks a row that a change gave only in part"))
    report_faults(commit, "its value is marked unchanged, but there is no earlier row to take it from");
  commit.run("reject_faults/remove");
  return true;
}

bool has_partial_entries(Commit& commit) {
  return commit.scratch().count(commit.query("inherit_values/partial")) > 0;
}

}  // namespace

void load_stored(Commit& commit) {
  const Facts& is = commit.facts;
  const bool needs_all = is.reloads() || is.seeds();
  if (!needs_all && !is.replaces && commit.scratch().count("changes") == 0) {
    commit.stop();
    return;
  }
  const auto keys = needs_all ? std::nullopt : commit.changed_keys();
  bool loaded_others = false;
  const auto load = [&](const TargetTable& table, const std::string& into) {
    table.load(into, commit.tables.aliases_in(table), is.replaces ? no_rows() : keys);
    commit.partitioned_tables.push_back(into);
    loaded_others = loaded_others || (!needs_all && !table.matches_exactly(keys));
  };
  if (is.has_history) load(*commit.tables.history, "all_versions");
  if (is.reads_main()) load(*commit.tables.main, "all_stored");
  if (is.has_journal) load(*commit.tables.journal, "all_journal");
  if (is.replaces) commit.tables.main->clear(commit.out);

  commit.variables["loaded_others"] = loaded_others;
  commit.variables["history_is_empty"] =
      is.first_load || (is.seeds() && commit.scratch().count("all_versions") == 0);
  if (is.reloads()) commit.live_rows = commit.scratch().count("all_stored WHERE deleted_at IS NULL");
  if (!commit.counts) commit.counts.emplace();
}

void refuse_keyless_rows(Commit& commit, const char* table) {
  if (commit.scratch().count(commit.query("drop_stored_repeats/keyless", {{"table", table}})) > 0)
    throw config_error("its table has rows whose key is NULL, which Weir did not write; delete them");
}

void drop_stored_repeats(Commit& commit) {
  // The other datasets of a shared table may have another key.
  if (commit.settings.shared) return;
  refuse_keyless_rows(commit, "all_stored");
  commit.run("drop_stored_repeats/start");
  // Grouping takes a fraction of the room that sorting does.
  const int64_t partitions = commit.dataset.partitions_for(commit.scratch().count("all_stored") / 4,
                                                           commit.layout.columns().key().size());
  for (int64_t number = 0; number < partitions; ++number)
    commit.run("drop_stored_repeats/find", one_partition(number, partitions));
  if (commit.write(*commit.tables.main, WEIR_WRITE_DELETE, "drop_stored_repeats/deletes") > 0)
    commit.counts->deleted += commit.run("drop_stored_repeats/forget");
}

void partition(Commit& commit) {
  // A row that takes values along from its old key ties two keys together.
  if (commit.facts.has_old_keys && commit.facts.has_partial_rows) return;
  const int64_t rows =
      std::max(commit.scratch().count("changes"),
               commit.scratch().count(commit.facts.has_history ? "all_versions" : "all_stored"));
  commit.partitions = commit.dataset.partitions_for(rows, commit.layout.columns().size(),
                                                    commit.dataset.text_bytes_per_row());
  if (commit.partitions == 1) return;
  for (const std::string& table : commit.partitioned_tables)
    commit.run("partition/sort", {{"table", table}, {"partitions", std::to_string(commit.partitions)}});
}

void order_new_changes(Commit& commit) {
  commit.variables["new_only"] = true;
  commit.run("build_timeline");
}

void order_with_stored(Commit& commit) {
  commit.variables["new_only"] = false;
  commit.run("build_timeline");
}

void warn_of_backdated(Commit& commit) {
  // Files are expected to bring the past, and a corrected one replaces its rows.
  const bool takes_corrections =
      commit.layout.columns().has(WEIR_COLUMN_FILE) && !commit.facts.ignores_deletes;
  const std::string keys = commit.query("warn_of_backdated/keys", {{"seen", commit.spool.seen()}});
  if (takes_corrections || commit.scratch().count(keys) == 0 || std::exchange(commit.has_warned, true))
    return;
  commit.dataset.context.warn(
      "some rows are dated before those that the table has, so they do not replace them; if their dates "
      "were corrected, run with --reload");
}

void reject_late_partial_rows(Commit& commit) {
  if (!has_partial_entries(commit) || !find_faults(commit, "reject_late_partial_rows/faults")) return;
  report_faults(commit, "a partial row came after a later change of its key was committed");
  commit.run("reject_faults/remove");
}

void inherit_values(Commit& commit) {
  if (!has_partial_entries(commit)) return;
  // A rejected row must lend no values, and a row that moves from key to key takes its values along. So this
  // goes round until nothing changes, which in nearly every commit is at once.
  for (bool changed = true; changed;) {
    commit.run("inherit_values/look_back");
    changed = reject_orphans(commit, "inherit_values/orphans") ||
              (commit.facts.has_old_keys && commit.run("inherit_values/carry") > 0);
  }
  reject_orphans(commit, "inherit_values/not_carried");
  commit.run("inherit_values/fill");
}

}  // namespace weir::apply
