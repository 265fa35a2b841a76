// The steps that write to the target's tables.
#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

int64_t number_in(const std::string& text) { return parse_number<int64_t>(text).value_or(0); }

// What a table of changes leaves out because it holds it already.
enum class Skip : uint8_t { nothing, same_sequence, same_sequence_or_values };

std::optional<Match> may_be_held(Commit& commit) {
  if (commit.scratch().count(commit.query("write_log/behind")) > 0)
    return commit.dataset.match_for(commit.query("write_log/keys"), commit.layout.columns().key());
  return commit.dataset.match_for(commit.query("write_log/sequences"),
                                  {{change_sequence_column, Kind::text}});
}

int64_t append_logged(Commit& commit, TargetTable& table, Skip skip) {
  DatasetContext& dataset = commit.dataset;
  Aliases aliases = commit.layout.aliases();
  aliases.insert(aliases.end(), {{{change_sequence_column, Kind::text}, "seq"},
                                 {{change_operation_column, Kind::text}, "op"}});
  const bool by_values =
      skip == Skip::same_sequence_or_values && commit.scratch().count("logged WHERE seq IS NULL") > 0;
  if (skip != Skip::nothing) table.load("held", aliases, by_values ? std::nullopt : may_be_held(commit));
  aliases.push_back({{change_time_column, Kind::instant}, "time"});
  const bool numbers_loads = table.columns().has(load_column) && !commit.settings.loads.empty();
  if (numbers_loads) aliases.push_back({{load_column, Kind::int64}, "load"});
  const Variables own{{"skips_held", skip != Skip::nothing},
                      {"skips_by_values", by_values},
                      {"has_key", !commit.layout.columns().key().empty()},
                      {"last_sequence", duck::literal(dataset.state.sequence)},
                      {"numbered", std::to_string(dataset.state.numbered_changes)},
                      {"load", numbers_loads ? std::to_string(dataset.take_load_number()) : "NULL"}};
  return table.write_from(commit.out, WEIR_WRITE_APPEND, commit.query("write_log/appends", own), aliases);
}

}  // namespace

void write_last_changes(Commit& commit) {
  const bool is_distinct =
      commit.facts.unique_keys && !commit.facts.has_old_keys && commit.spool.snapshots_come_first();
  commit.scratch().create("overruled", {{"id", Kind::int64}});
  const int64_t partitions = is_distinct
                                 ? 0
                                 : commit.dataset.partitions_for(commit.scratch().count("changes"),
                                                                 commit.layout.columns().key().size());
  for (int64_t number = 0; number < partitions; ++number)
    commit.run("write_last_changes/overrule", one_partition(number, partitions));
  TargetTable& main = *commit.tables.main;
  if (commit.facts.replaces) main.clear(commit.out);
  commit.write(main, WEIR_WRITE_DELETE, "write_last_changes/deletes");
  commit.write(main, WEIR_WRITE_UPSERT, "write_last_changes/upserts");
}

void write_first_versions(Commit& commit) {
  const Tables& tables = commit.tables;
  // A history by days needs its journal to tell when a row came.
  if (tables.journal && (tables.journal->exists() || commit.settings.history.by_day)) return;
  if (commit.scratch().count(commit.query("write_first_versions/others")) > 0) return;
  // Grouping takes a fraction of the room that sorting does.
  const int64_t partitions = commit.dataset.partitions_for(commit.scratch().count("changes") / 4,
                                                           commit.layout.columns().key().size());
  for (int64_t number = 0; number < partitions; ++number) {
    if (commit.scratch().count(
            commit.query("write_first_versions/repeats", one_partition(number, partitions))) > 0)
      return;
  }
  commit.write(*tables.main, WEIR_WRITE_APPEND, "write_first_versions/appends");
  if (tables.history) commit.write(*tables.history, WEIR_WRITE_APPEND, "write_first_versions/appends");
  commit.stop();
}

void write_main(Commit& commit) {
  commit.run("write_main/compare");
  const auto counted = commit.scratch().rows(commit.query("write_main/counts")).at(0);
  *commit.counts += Counts{number_in(counted[0]), number_in(counted[1]), number_in(counted[2])};
  commit.write(*commit.tables.main, WEIR_WRITE_DELETE, "write_main/deletes");
  commit.write(*commit.tables.main, WEIR_WRITE_UPSERT, "write_main/upserts");
}

void find_periods(Commit& commit) {
  commit.run("find_periods/find");
  if (commit.scratch().count("points WHERE overrules") > 0) commit.run("find_periods/take_overruled_values");
}

void write_history(Commit& commit) {
  commit.write(*commit.tables.history, WEIR_WRITE_DELETE, "write_history/deletes");
  commit.write(*commit.tables.history, WEIR_WRITE_APPEND, "write_history/appends");
  commit.write(*commit.tables.history, WEIR_WRITE_UPSERT, "write_history/upserts");
}

void write_journal(Commit& commit) {
  commit.run("write_journal/compare");
  commit.write(*commit.tables.journal, WEIR_WRITE_DELETE, "write_journal/deletes");
  commit.write(*commit.tables.journal, WEIR_WRITE_UPSERT, "write_journal/upserts");
}

void write_log(Commit& commit) {
  const Facts& is = commit.facts;
  if (is.logs_in_main && is.replaces) commit.tables.main->clear(commit.out);
  if (commit.scratch().count("logged") == 0) return;
  int64_t written = 0;
  if (is.has_change_table) {
    const Skip repeats = is.merges ? Skip::same_sequence : Skip::same_sequence_or_values;
    written = append_logged(commit, *commit.tables.changes,
                            is.may_repeat || is.has_journal ? repeats : Skip::nothing);
    if (!commit.tables.main) commit.counts = Counts{.inserted = written};
  }
  if (is.logs_in_main) {
    written += append_logged(commit, *commit.tables.main,
                             is.may_repeat && !is.replaces ? Skip::same_sequence : Skip::nothing);
  }
  if (written == 0) return;
  const auto totals = commit.scratch().rows(commit.query("write_log/totals")).at(0);
  State& state = commit.dataset.state;
  state.sequence = std::max(state.sequence, totals[0]);
  state.numbered_changes += number_in(totals[1]);
}

}  // namespace weir::apply
