#include "plugins/apply/commit.hpp"

#include <format>

namespace weir::apply {
namespace {

bool makes_versions(const History& history, const Column& column) {
  return column.name != history.from && column.meta(WEIR_META_INCIDENTAL).empty() &&
         std::ranges::count(history.ignore, column.name) == 0;
}

// Apart from `columns` and `fed`, only `key` has the key's columns. Layout says which are live, and
// Spool which can inherit a value.
Variables column_lists(const Layout& layout, const Spool& spool, const History& history) {
  const auto outside_key = [&](const std::function<bool(const Column&)>& keep) {
    return layout.aliases_where([&](const Column& column) { return column.key == 0 && keep(column); });
  };
  using C = const Column&;
  return {{"columns", layout.aliases()},
          {"key", layout.key_aliases()},
          {"fed", layout.aliases_where([&](C column) { return layout.in_feed(column); })},
          {"values", outside_key([](C) { return true; })},
          {"fed_values", outside_key([&](C column) { return layout.in_feed(column); })},
          {"live", outside_key([&](C column) { return layout.is_live(column); })},
          {"dropped", outside_key([&](C column) { return !layout.is_live(column); })},
          {"versioned",
           outside_key([&](C column) { return layout.is_live(column) && makes_versions(history, column); })},
          {"unversioned",
           outside_key([&](C column) { return layout.is_live(column) && !makes_versions(history, column); })},
          {"inheriting", outside_key([&](C column) { return spool.inherits(column); })},
          {"fed_inheriting",
           outside_key([&](C column) { return layout.in_feed(column) && spool.inherits(column); })},
          {"live_inheriting",
           outside_key([&](C column) { return layout.is_live(column) && spool.inherits(column); })},
          {"live_not_inheriting",
           outside_key([&](C column) { return layout.is_live(column) && !spool.inherits(column); })}};
}

Variables flags(const Facts& is, const Settings& settings) {
  return {{"soft_deletes", is.soft_deletes},
          {"ignores_deletes", is.ignores_deletes},
          {"keeps_on_null", settings.keeps_on_null},
          {"dated", is.dated},
          {"truncates_backdated", is.truncates_backdated},
          {"orders_by_feed", is.orders_by_feed},
          {"by_day", settings.history.by_day},
          {"reload", is.reload},
          {"reloads", is.reloads()},
          {"repair", settings.repair},
          {"mends", is.mends},
          // As a reload that replaced the rows would.
          {"clears_dropped", settings.mends && !settings.repair && !is.has_history},
          {"has_history", is.has_history},
          {"has_journal", is.has_journal},
          // A reload, or a history that starts again, writes the journal anew.
          {"trusts_journal", is.has_journal && !is.reloads() && !is.seeds()},
          {"marks_deletes", is.marks_deletes},
          {"compares", is.shortcut_compares()},
          {"doubts_main", is.doubts_main()},
          {"reads_main", is.reads_main()},
          {"fed_before", is.fed_before},
          {"may_repeat", is.may_repeat},
          {"has_sequences", is.has_sequences},
          // Even a feed without sequences must take its place after those in the journal.
          {"sequenced", is.has_sequences || is.has_journal},
          {"has_times", is.has_times},
          {"has_old_keys", is.has_old_keys}};
}

// SQL for the highest sequence in the change table, if the feed's are only the watermarks of a table's rows,
// and one of those could be older than its key's last change. write_log.sql numbers the changes that have none.
std::string stored_watermark(const DatasetContext& dataset, const Tables& tables, const Facts& is) {
  const int64_t numbered = dataset.state.numbered_changes;
  if (!dataset.settings.backfills || is.has_journal || !tables.changes || !tables.changes->exists() ||
      (!is.may_repeat && numbered == 0))
    return "NULL";
  return duck::literal(dataset.state.sequence + (numbered > 0 ? std::format("{:020}", numbered) : ""));
}

}  // namespace

Commit::Commit(DatasetContext& of, Tables& into, Spool& from, PushedFeed& beside, const Facts& known,
               const Output& output)
    : dataset(of),
      tables(into),
      spool(from),
      pushed(beside),
      facts(known),
      out(output),
      variables(flags(facts, settings)) {
  variables.merge(column_lists(layout, spool, settings.history));
  variables["now"] = settings.now_sql();
  variables["watermark"] = stored_watermark(dataset, tables, facts);
  variables["version_start"] =
      SqlFunction([this](const std::string& instant) { return settings.version_start_sql(instant); });
  if (const std::string& date = settings.history.from; facts.dated)
    variables["row_date"] = settings.instant_sql(layout.alias(date), layout.columns().named(date).type);
}

std::optional<Counts> Commit::execute(const Plan& plan) {
  std::vector<Step> all = plan.first;
  for (const auto* steps : {&plan.for_each_partition, &plan.last})
    all.insert(all.end(), steps->begin(), steps->end());
  dataset.context.log(WEIR_LOG_VERBOSE, "apply's steps: " + join(all, ", ", &Step::name));

  const auto result = [&] { return leaves_counts_to_target ? std::nullopt : counts; };
  if (!run_steps(plan.first)) return result();
  for (int64_t number = 0; number < partitions; ++number) {
    for (const std::string& table : partitioned_tables) {
      if (partitions > 1) run("partition/select", {{"table", table}, {"partition", std::to_string(number)}});
    }
    run_steps(plan.for_each_partition);
  }
  run_steps(plan.last);
  return result();
}

bool Commit::run_steps(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.run != nullptr) {
      step.run(*this);
    } else {
      run(step.name);
    }
    if (std::exchange(is_stopped_, false)) return false;
  }
  return true;
}

std::vector<std::string> Commit::statements(std::string_view sql, const Variables& own) const {
  const std::string_view file = sql.substr(0, sql.find('/'));
  return render(sql_files().at(file), sql.substr(std::min(sql.size(), file.size() + 1)), variables, own);
}

int64_t Commit::run(std::string_view sql, const Variables& own) {
  int64_t changed = 0;
  for (const std::string& statement : statements(sql, own)) changed = scratch().execute(statement);
  return changed;
}

std::string Commit::query(std::string_view sql, const Variables& own) const {
  return "(" + statements(sql, own).at(0) + ")";
}

int64_t Commit::write(TargetTable& table, int32_t operation, std::string_view sql, const Variables& own) {
  return table.write_from(out, operation, query(sql, own), tables.aliases_in(table));
}

std::optional<Match> Commit::changed_keys() {
  return dataset.match_for(query("load_stored/keys"), layout.columns().key());
}

}  // namespace weir::apply
