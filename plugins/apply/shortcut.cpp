// The steps that write the usual keys' changes without a timeline, in the scratch database or in the target.
#include <format>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"
#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

// A section of write_next_changes.sql.
struct Section {
  std::string name;
  TargetTable* table;
  int32_t operation;
  Aliases columns;
  const char* loaded = nullptr;  // For an update: the scratch table that has the table's rows.
};

std::string section_of(const std::string& name) { return "write_next_changes/" + name; }

std::vector<Section> sections_for(const Commit& commit) {
  const Tables& tables = commit.tables;
  const Aliases key = commit.layout.key_aliases();
  const auto key_and = [&](const Aliases& more) {
    Aliases all = key;
    all.insert(all.end(), more.begin(), more.end());
    return all;
  };
  std::vector<Section> sections;
  TargetTable* table = tables.main.get();
  const Section upserts{"upserts", table, WEIR_WRITE_UPSERT, tables.aliases_in(*table)};
  if (commit.facts.soft_deletes) {
    sections = {upserts, {"marks", table, WEIR_WRITE_UPDATE, key_and({tables.delete_mark()}), "all_stored"}};
  } else {
    sections = {{"deletes", table, WEIR_WRITE_DELETE, key}, upserts};
  }
  if (table = tables.history.get(); table != nullptr) {
    const Aliases all = tables.aliases_in(*table);
    sections.insert(sections.end(), {{"new_versions", table, WEIR_WRITE_APPEND, all},
                                     {"rewritten_versions", table, WEIR_WRITE_UPSERT, all},
                                     {"closed_versions", table, WEIR_WRITE_UPDATE, key_and(period_columns()),
                                      "all_versions"}});
  }
  if (table = tables.journal.get(); table != nullptr) {
    const Aliases all = tables.aliases_in(*table);
    sections.insert(
        sections.end(),
        {{"forgotten_entries", table, WEIR_WRITE_DELETE, key},
         {"anchors", table, WEIR_WRITE_APPEND, all},
         {"new_entries", table, commit.facts.has_history ? WEIR_WRITE_APPEND : WEIR_WRITE_UPSERT, all}});
  }
  return sections;
}

// Adds to the commit's counts, and gives the number of rows in each section.
std::map<std::string, int64_t> count_entries(Commit& commit, bool is_in_target) {
  Schema columns;
  for (const char* name : {"inserted", "updated", "deleted", "others"})
    columns.emplace_back(name, Kind::int64);
  for (const Section& section : sections_for(commit)) columns.emplace_back(section.name, Kind::int64);
  std::map<std::string, int64_t> sizes;
  const auto note = [&](const Batch& batch) {
    for (size_t i = 0; i < columns.size(); ++i) sizes[columns[i].name] = batch[i].value<int64_t>(0);
  };
  const std::string query = commit.query(section_of("counts"));
  if (is_in_target) {
    commit.dataset.context.work_on(main_table, {.kind = WEIR_WORK_READ, .query = query, .columns = columns},
                                   note);
  } else {
    commit.dataset.query(query, columns, note);
  }
  if (!commit.counts) commit.counts.emplace();
  *commit.counts += Counts{sizes.at("inserted"), sizes.at("updated"), sizes.at("deleted")};
  commit.leaves_counts_to_target = !commit.facts.shortcut_compares();
  return sizes;
}

// Most targets take only whole rows.
void write_updated_rows(Commit& commit, const Section& section) {
  std::vector<std::string> matched;
  std::vector<std::string> replaced;
  for (const auto& [column, alias] : section.columns) {
    if (section.table->columns().named(column.name).key > 0) {
      matched.push_back(alias);
    } else {
      replaced.push_back(std::format("u.{0} AS {0}", alias));
    }
  }
  const std::string rows =
      std::format("(SELECT s.* REPLACE ({}) FROM {} AS s JOIN {} AS u USING ({}))", join(replaced),
                  section.loaded, commit.query(section_of(section.name)), join(matched));
  section.table->write_from(commit.out, WEIR_WRITE_UPSERT, rows, commit.tables.aliases_in(*section.table));
}

// Gives the work table's name.
std::string push_changes(Commit& commit) {
  WorkStep step{
      .kind = WEIR_WORK_LOAD, .name = new_work_name("fed"), .columns = numbered(commit.layout.columns())};
  step.columns.insert(step.columns.end(), {{"id", Kind::int64},
                                           {"arrival", Kind::int64},
                                           {"deleted", Kind::boolean},
                                           {"seq", Kind::text},
                                           {"time", Kind::instant},
                                           {"since", Kind::instant},
                                           {"is_partial", Kind::boolean}});
  commit.dataset.query(commit.query(section_of("incoming")), step.columns, [&](const Batch& batch) {
    step.batch = batch;
    commit.dataset.context.work_on(main_table, step);
  });
  return step.name;
}

void copy_stored(Commit& commit, const std::string& fed) {
  const Tables& tables = commit.tables;
  const Aliases key = commit.layout.key_aliases();
  if (tables.history) {
    commit.variables["all_versions"] =
        tables.history->copy(tables.aliases_in(*tables.history), key, fed, from_column);
  }
  if (tables.history ? commit.facts.doubts_main() : commit.facts.soft_deletes)
    commit.variables["all_stored"] = tables.main->copy(tables.aliases_in(*tables.main), key, fed);
  if (!tables.journal) return;
  Aliases wanted = key;
  for (const AliasedColumn& one : tables.aliases_in(*tables.journal)) {
    if (one.alias == "pos" || one.alias == "seq" || one.alias == "time") wanted.push_back(one);
  }
  commit.variables["all_journal"] = tables.journal->copy(wanted, key, fed);
}

void keep_only_others(Commit& commit) {
  const std::string others = commit.query(section_of("others"));
  if (commit.facts.has_pushed_feed) return commit.pushed.take_back("id IN " + others);
  const Schema columns{{"id", Kind::int64}};
  auto ids = duck::fill(commit.scratch(), "others", columns);
  commit.dataset.context.work_on(main_table, {.kind = WEIR_WORK_READ, .query = others, .columns = columns},
                                 [&](const Batch& batch) { ids.add(batch); });
  ids.finish();
  commit.run(section_of("remove"), {{"others", "others"}});
}

}  // namespace

void write_next_changes(Commit& commit) {
  if (commit.pushed_sizes) return;
  for (const char* table : {"all_versions", "all_stored", "all_journal", "matched", "entries"})
    commit.variables[table] = table;
  commit.variables["incoming"] = commit.query(section_of("incoming"));
  for (const char* table : {"matched", "entries"})
    commit.scratch().create_as(table, commit.query(section_of(table)));
  const auto sizes = count_entries(commit, false);
  for (const Section& section : sections_for(commit)) {
    if (sizes.at(section.name) == 0) continue;
    if (section.operation == WEIR_WRITE_UPDATE) {
      write_updated_rows(commit, section);
    } else {
      section.table->write_from(commit.out, section.operation, commit.query(section_of(section.name)),
                                section.columns);
    }
  }
  if (sizes.at("others") == 0) return commit.stop();
  commit.run(section_of("remove"), {{"others", commit.query(section_of("others"))}});
  commit.variables["loaded_others"] = true;
}

void push_down(Commit& commit) {
  if (!commit.facts.has_pushed_feed &&
      (commit.dataset.has_long_values() ||
       std::cmp_greater(commit.dataset.text_bytes_per_row(), most_pushed_row_bytes) ||
       !commit.tables.can_be_worked_on() || commit.scratch().count("changes") == 0))
    return;
  const std::string fed = commit.facts.has_pushed_feed ? commit.pushed.query() : push_changes(commit);
  commit.variables["incoming"] = fed;
  copy_stored(commit, fed);
  for (const char* table : {"matched", "entries"}) {
    const WorkStep step{
        .kind = WEIR_WORK_DEFINE, .name = new_work_name(table), .query = commit.query(section_of(table))};
    commit.dataset.context.work_on(main_table, step);
    commit.variables[table] = step.name;
  }
  commit.pushed_sizes = count_entries(commit, true);
  if (commit.pushed_sizes->at("others") > 0) return keep_only_others(commit);
  write_pushed(commit);
  commit.stop();
}

void write_pushed(Commit& commit) {
  if (!commit.pushed_sizes) return;
  for (const Section& section : sections_for(commit)) {
    if (const int64_t rows = commit.pushed_sizes->at(section.name); rows > 0) {
      section.table->write_in_target(commit.out, section.operation, commit.query(section_of(section.name)),
                                     section.columns, rows);
    }
  }
}

}  // namespace weir::apply
