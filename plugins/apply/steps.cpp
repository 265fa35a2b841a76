#include "plugins/apply/steps.hpp"

#include <format>

#include "plugins/apply/outcome.hpp"

namespace weir::apply {
namespace {

// Makes `steps`: the rows of a change and of the open version, if there is one, and how the two differ.
void find_steps(Workshop& shop, const Layout& layout) {
  const Settings& settings = shop.settings;
  const Schema key = layout.key();
  const auto differs = [&](const Schema& columns) {
    return std::format("NOT gone AND (version IS NULL OR {})", any_differs(columns, "c", "s"));
  };
  const std::string latest = std::format(
      "SELECT {}, max(coalesce(valid_to, valid_from)) AS edge, max(s.rowid) FILTER (valid_to IS NULL) AS "
      "version "
      "FROM all_versions AS s SEMI JOIN changes AS c ON {} GROUP BY ALL",
      duck::name_list(key), duck::all_equal(key, "s", "c"));
  const std::string single = std::format(
      "SELECT {}, max(rowid) AS change, {} AS since FROM changes GROUP BY ALL HAVING count(*) = 1",
      duck::name_list(key),
      settings.version_start_sql(std::format("coalesce(max(time), {})", settings.now_sql())));
  shop.scratch->create_as(
      "step_rows",
      std::format("SELECT change, version, since FROM ({}) AS c LEFT JOIN ({}) AS s ON {} WHERE edge IS "
                  "NULL OR since > edge",
                  single, latest, duck::all_equal(key, "c", "s")));
  shop.scratch->create_as(
      "steps",
      std::format("SELECT step.*, gone, s.valid_from, {} AS begins, {} AS changed FROM step_rows AS step "
                  "JOIN changes AS c ON c.rowid = change LEFT JOIN all_versions AS s ON s.rowid = version",
                  differs(versioned_columns(settings.history, layout)), differs(layout.all())));
}

}  // namespace

bool can_take_steps(const Settings& settings, Tables& tables, const Spool& spool) {
  const Layout& layout = tables.layout();
  return tables.history && !settings.first_load && settings.history.from.empty() &&
         settings.deletes == Deletes::hard && !tables.journal && !tables.changes && !tables.marks_deletes() &&
         spool.inheriting().empty() &&
         std::ranges::all_of(layout.columns(), [&](const Column& column) { return layout.in_feed(column); });
}

Counts take_steps(Workshop& shop, Tables& tables, const Output& out) {
  const Layout& layout = tables.layout();
  find_steps(shop, layout);
  const std::string changes = "changes AS c JOIN steps ON c.rowid = change WHERE ";
  Counts counts;
  counts.deleted = tables.main->write_from(out, WEIR_WRITE_DELETE, changes + "c.gone AND version IS NOT NULL",
                                           layout.values_in("c"));
  counts.inserted = shop.scratch->count("steps WHERE changed AND version IS NULL");
  counts.updated =
      tables.main->write_from(out, WEIR_WRITE_UPSERT, changes + "changed", layout.values_in("c")) -
      counts.inserted;

  tables.history->write_from(out, WEIR_WRITE_APPEND, changes + "begins",
                             layout.values_in("c", {{from_column, "since"}}));
  tables.history->write_from(out, WEIR_WRITE_UPSERT, changes + "changed AND NOT begins",
                             layout.values_in("c", {{from_column, "valid_from"}}));
  tables.history->write_from(out, WEIR_WRITE_UPSERT,
                             "all_versions AS s JOIN steps ON s.rowid = version WHERE gone OR begins",
                             layout.values_in("s", {{from_column, "s.valid_from"}, {to_column, "since"}}));
  shop.scratch->create_as("changes", "FROM changes WHERE rowid NOT IN (SELECT change FROM steps)");
  return counts;
}

}  // namespace weir::apply
