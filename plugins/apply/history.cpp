// Type 2 history: the versions that a key's timeline gives, against those that are stored.
#include <format>

#include "plugins/apply/outcome.hpp"
namespace weir::apply {
namespace {

bool makes_versions(const History& history, const Column& column) {
  return column.name != history.from && column.meta(WEIR_META_INCIDENTAL).empty() &&
         std::ranges::count(history.ignore, column.name) == 0;
}

// Makes `points`: for each key, its state from each instant on. `id` is a row of `states`.
void make_points(Workshop& shop, const Layout& layout) {
  const std::string key = duck::name_list(layout.key());
  const std::string data = duck::name_list(layout.all());
  const std::string same_key = duck::all_equal(layout.key(), "p", "starts");
  shop.scratch->execute(
      std::format("CREATE OR REPLACE TEMP VIEW states AS SELECT rowid AS id, {0} FROM entries UNION ALL "
                  "SELECT -1 - rowid, {0} FROM spans",
                  data));
  const std::string start =
      shop.settings.version_start_sql(std::format("max(due) OVER (PARTITION BY {} ORDER BY pos)", key));
  const std::string of_key = duck::name_list(layout.key(), "p.");
  const std::string all = std::format(
      "SELECT {0}, id, {4} AS since, gone, pos, fresh, false AS final "
      "FROM (SELECT {1}, rowid AS id, {2} AS since, gone, pos, fresh FROM entries) AS p LEFT JOIN starts ON "
      "{3} "
      "UNION ALL SELECT {0}, -1 - p.rowid, valid_from, false, -1, false, true FROM spans AS p JOIN starts ON "
      "{3} WHERE valid_from < start "
      "UNION ALL SELECT {0}, NULL, valid_to, true, -2, false, true FROM spans AS p JOIN starts ON {3} WHERE "
      "valid_to < start AND valid_to IS DISTINCT FROM next_from",
      of_key, key, start, same_key,
      shop.settings.history.from.empty() ? "greatest(p.since, start)" : "p.since");
  shop.scratch->execute("CREATE OR REPLACE TEMP VIEW all_points AS " + all);
  // Of the points at one instant, the last survives.
  shop.scratch->create_as(
      "points",
      std::format(
          "SELECT *, lag(id) OVER key AS before_id, lag(gone, 1, true) OVER key AS before_gone "
          "FROM (SELECT *, lag(since) OVER place = since AS overrules FROM all_points WINDOW place AS "
          "(PARTITION BY {0} ORDER BY since, pos) QUALIFY lead(since) OVER place IS DISTINCT FROM since) "
          "WINDOW key AS (PARTITION BY {0} ORDER BY since)",
          key));
}

// A point that a later one at the same instant overrules still gives its values to the version that it
// equals, as it would have done had a commit come between the two.
void take_overruled_values(Workshop& shop, const Layout& layout) {
  if (shop.scratch->count("points WHERE overrules") == 0) return;
  const auto same_key = [&](const char* left, const char* right) {
    return duck::all_equal(layout.key(), left, right);
  };
  shop.scratch->execute(std::format(
      "UPDATE periods SET id = latest.id FROM (SELECT p.rowid AS period, arg_max(o.id, o.pos) AS id "
      "FROM periods AS p JOIN points AS last ON {} AND last.since = p.valid_to AND last.overrules "
      "JOIN all_points AS o ON {} AND o.since = p.valid_to AND o.pos < last.pos AND NOT o.gone "
      "JOIN states AS now ON now.id = o.id JOIN states AS before ON before.id = p.id WHERE NOT {} GROUP BY "
      "ALL) "
      "AS latest WHERE periods.rowid = latest.period",
      same_key("p", "last"), same_key("p", "o"),
      any_differs(versioned_columns(shop.settings.history, layout), "now", "before")));
}

// Makes `periods`: a run of points that are equal is one version, which has the values of its last point.
void make_periods(Workshop& shop, const Layout& layout) {
  const std::string key = duck::name_list(layout.key());
  const Schema versioned = versioned_columns(shop.settings.history, layout);
  const Schema dropped = layout.aliased([&](const Column& column) { return !layout.is_live(column); });
  std::string differs = "p.final OR " + any_differs(versioned, "now", "before");
  // A version that a column made stays after the column is dropped.
  if (!dropped.empty()) {
    differs += std::format(
        " OR (NOT p.fresh AND {} AND EXISTS (FROM spans AS s WHERE {} AND s.valid_from = p.since))",
        any_differs(dropped, "now", "before"), duck::all_equal(layout.key(), "s", "p"));
  }
  const std::string edges = std::format(
      "SELECT {0}, since, id, before_id, gone, gone <> before_gone AS begins FROM points WHERE gone OR "
      "before_gone UNION ALL "
      "SELECT {1}, since, p.id, before_id, false, {2} FROM points AS p JOIN states AS now ON now.id = p.id "
      "JOIN states AS before ON before.id = before_id WHERE NOT gone AND NOT before_gone",
      key, duck::name_list(layout.key(), "p."), differs);
  shop.scratch->create_as(
      "periods",
      std::format("SELECT {0}, since AS valid_from, lead(since) OVER key AS valid_to, "
                  "coalesce(lead(before_id) OVER key, last_id) AS id, gone "
                  "FROM (SELECT *, arg_max(id, since) OVER (PARTITION BY {0}) AS last_id FROM ({1})) WHERE "
                  "begins WINDOW key AS (PARTITION BY {0} ORDER BY since) QUALIFY NOT gone",
                  key, edges));
}

}  // namespace

Schema versioned_columns(const History& history, const Layout& layout) {
  return layout.aliased(
      [&](const Column& column) { return layout.is_live(column) && makes_versions(history, column); });
}

void write_history(Workshop& shop, Tables& tables, const Output& out) {
  const Layout& layout = tables.layout();
  make_points(shop, layout);
  make_periods(shop, layout);
  take_overruled_values(shop, layout);
  const std::string same_version =
      duck::all_equal(layout.key(), "p", "s") + " AND p.valid_from = s.valid_from";
  tables.history->write_from(out, WEIR_WRITE_DELETE, "spans AS s ANTI JOIN periods AS p ON " + same_version,
                             layout.values_in("s", {{from_column, "s.valid_from"}}));

  const std::string rewritten =
      "(" +
      any_differs(layout.aliased([&](const Column& column) { return layout.is_live(column); }), "state",
                  "s") +
      ")";
  std::map<std::string, std::string> values{{from_column, "p.valid_from"}, {to_column, "p.valid_to"}};
  for (const Column& column : layout.columns()) {
    if (!layout.is_live(column))
      values[column.name] =
          std::format("CASE WHEN {0} THEN state.{1} ELSE s.{1} END", rewritten, layout.alias(column.name));
  }
  tables.history->write_from(
      out, WEIR_WRITE_APPEND,
      "periods AS p JOIN states AS state ON state.id = p.id ANTI JOIN spans AS s ON " + same_version,
      layout.values_in("state", {{from_column, "p.valid_from"}, {to_column, "p.valid_to"}}));
  tables.history->write_from(
      out, WEIR_WRITE_UPSERT,
      std::format("periods AS p JOIN states AS state ON state.id = p.id JOIN spans AS s ON {} WHERE "
                  "p.valid_to IS DISTINCT FROM s.valid_to OR {}",
                  same_version, rewritten),
      layout.values_in("state", values));
}

}  // namespace weir::apply
