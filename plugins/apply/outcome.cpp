#include "plugins/apply/outcome.hpp"

#include <format>

#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

Schema live_columns(const Layout& layout) {
  return layout.aliased([&](const Column& column) { return layout.is_live(column); });
}

// Makes `ends`: for each key, whether it is gone, its last row (`row_id`) and the first delete after that.
void find_ends(Workshop& shop, const Layout& layout) {
  const std::string key = duck::name_list(layout.key());
  const std::string ends = std::format(
      "SELECT {}, arg_max(gone, pos) AS gone, arg_max(rowid, pos) FILTER (NOT gone) AS row_id, "
      "coalesce(max(pos) FILTER (NOT gone), 0) AS row_pos, coalesce(max(pos) FILTER (NOT gone AND NOT "
      "fresh), 0) AS "
      "stored_pos, bool_and(fresh AND gone) AS only_new_deletes FROM entries GROUP BY ALL",
      key);
  if (shop.settings.deletes != Deletes::soft) {
    shop.scratch->create_as("ends", ends);
    return;
  }
  // `was_deleted`: it is the same delete that ended the stored row.
  shop.scratch->create_as(
      "ends",
      std::format(
          "SELECT ends.*, arg_min(d.time, d.pos) FILTER (d.pos > row_pos) AS deleted_at, min(d.pos) FILTER "
          "(d.pos > row_pos) = min(d.pos) FILTER (NOT d.fresh) AS was_deleted FROM ({}) AS ends "
          "LEFT JOIN entries AS d ON {} AND d.gone AND d.pos > stored_pos GROUP BY ALL",
          ends, duck::all_equal(layout.key(), "ends", "d")));
}

}  // namespace

Counts write_main(Workshop& shop, Tables& tables, const Output& out) {
  const Layout& layout = tables.layout();
  const bool soft = shop.settings.deletes == Deletes::soft;
  find_ends(shop, layout);
  const std::string is_stored = "s." + layout.key().front().name + " IS NOT NULL";
  // A row that is only being marked as deleted keeps what the table has. History may know nothing of a row
  // that
  // is marked already, if it came and went in one instant.
  const std::string has_row = "(e.rowid IS NOT NULL AND NOT e.blank AND NOT (ends.gone AND e.anchor))";
  const std::string stays = soft ? std::format("(NOT ends.gone OR {} OR ({} AND {}))", has_row, is_stored,
                                               !shop.settings.reload || shop.settings.repair)
                                 : "NOT ends.gone";
  const std::string deleted_at = soft ? "CASE WHEN was_deleted OR only_new_deletes THEN "
                                        "coalesce(s.deleted_at, ends.deleted_at) ELSE ends.deleted_at END"
                                      : "NULL::TIMESTAMPTZ";
  const std::string changed =
      std::format("({} AND (NOT {} OR {}))", has_row, is_stored, any_differs(live_columns(layout), "e", "s"));
  const std::string values = join(layout.all(), ", ", [&](const Column& column) {
    return column.key > 0 ? "ends." + column.name
                          : std::format("CASE WHEN {1} THEN e.{0} ELSE s.{0} END AS {0}", column.name,
                                        soft || tables.marks_deletes() ? "changed" : "true");
  });
  shop.scratch->create_as(
      "outcome",
      std::format("SELECT {0} AS changed, {1}, {2} AS stays, {3} AS marked, {4} AS was_there, was_there AND "
                  "s.deleted_at IS NULL AS was_live, NOT ends.gone AS is_live "
                  "FROM ends LEFT JOIN entries AS e ON e.rowid = row_id LEFT JOIN stored AS s ON {5} "
                  "WHERE CASE WHEN stays THEN changed OR (was_there AND marked IS DISTINCT FROM "
                  "s.deleted_at) ELSE was_there END",
                  changed, values, stays, deleted_at, is_stored, duck::all_equal(layout.key(), "ends", "s")));
  const auto counted = shop.scratch
                           ->rows(
                               "SELECT count(*) FILTER (is_live AND NOT was_live), count(*) FILTER (is_live "
                               "AND was_live), count(*) FILTER (was_live AND NOT is_live) FROM outcome")
                           .at(0);
  const auto value_of = tables.marks_deletes() ? layout.values_in("outcome", {{deleted_at_column, "marked"}})
                                               : layout.values_in("outcome");
  tables.main->write_from(out, WEIR_WRITE_DELETE, "outcome WHERE NOT stays", value_of);
  tables.main->write_from(out, WEIR_WRITE_UPSERT, "outcome WHERE stays", value_of);
  const auto count = [&](size_t i) { return parse_number<int64_t>(counted[i]).value_or(0); };
  return {count(0), count(1), count(2)};
}

std::string deciding_entries(const Settings& settings, const Layout& layout, const std::string& is_partial) {
  return std::format(
      "(FROM entries QUALIFY pos >= coalesce(max(pos) FILTER (CASE WHEN gone THEN {} ELSE NOT {} END) OVER "
      "(PARTITION BY {}), 0))",
      settings.deletes != Deletes::soft, is_partial, duck::name_list(layout.key()));
}

void write_journal(Workshop& shop, Tables& tables, const Timeline& timeline, bool has_times,
                   const Output& out) {
  const Settings& settings = shop.settings;
  const Layout& layout = tables.layout();
  const Schema key = layout.key();
  const Schema kept = tables.history ? layout.all() : key;
  std::string inherits = "NULL::VARCHAR";
  if (!timeline.inheriting().empty()) {
    const std::string names = join(timeline.inheriting(), ", ", [&](const Column& column) {
      return std::format("CASE WHEN u_{} THEN {} END", column.name,
                         duck::literal(layout.name_of(column.name)));
    });
    inherits = std::format(
        "CASE WHEN {} THEN to_json(list_filter([{}], lambda name: name IS NOT NULL))::VARCHAR END",
        timeline.is_partial(), names);
  }
  // A key is left out while its tables say all there is to know, so that a first load is not stored twice.
  std::string worth_keeping = "count(seq) OVER key > 0";
  if (tables.history && !settings.reload && (has_times || !settings.history.from.empty())) {
    worth_keeping +=
        std::format(" OR (bool_or(NOT anchor) OVER key AND (count(*) OVER key > 1 OR gone OR {} OR {}))",
                    settings.history.by_day, timeline.is_partial());
  }
  shop.scratch->create_as(
      "kept",
      std::format("SELECT {}, row_number() OVER (key ORDER BY pos) AS pos, seq, {} AS time, gone, anchor, {} "
                  "AS inherits FROM {} WINDOW key AS (PARTITION BY {}) QUALIFY {}",
                  duck::name_list(kept), tables.history ? "due" : "time", inherits,
                  tables.history ? "entries" : deciding_entries(settings, layout, timeline.is_partial()),
                  duck::name_list(key), worth_keeping));

  std::map<std::string, std::string> own;
  Schema compared = kept;
  for (const auto& [column, alias] : journal_columns()) {
    own[column.name] = "j." + alias;
    compared.emplace_back(alias, column.type);
  }
  const ValueOf value_of = [&, all = layout.values_in("j", own)](const std::string& name) {
    return own.contains(name) || (layout.columns().has(name) && kept.has(layout.alias(name))) ? all(name)
                                                                                              : std::nullopt;
  };
  const std::string same_entry = duck::all_equal(key, "j", "other") + " AND j.pos = other.pos";
  tables.journal->write_from(out, WEIR_WRITE_DELETE, "journal AS j ANTI JOIN kept AS other ON " + same_entry,
                             value_of);
  tables.journal->write_from(out, WEIR_WRITE_UPSERT,
                             std::format("kept AS j LEFT JOIN journal AS other ON {} WHERE {}", same_entry,
                                         any_differs(compared, "j", "other")),
                             value_of);
}

std::string changes_to_log(const Layout& layout, bool may_repeat, const std::string& condition) {
  const std::string was_live = "coalesce(NOT before.gone, false)";
  // A row that only says how things are is a change if they were otherwise.
  const std::string is_change = std::format(
      "e.own_seq IS NOT NULL OR CASE WHEN e.gone THEN {0} ELSE NOT {0} OR (e.op IS NOT NULL AND NOT {1}) OR "
      "{2} END",
      was_live, may_repeat, any_differs(live_columns(layout), "e", "before"));
  return std::format(
      "SELECT {}, e.n, coalesce(e.op, CASE WHEN {} THEN 'U' ELSE 'I' END) AS op, e.own_seq AS seq, CASE WHEN "
      "e.timed THEN e.time END AS time "
      "FROM (SELECT *, lag(rowid) OVER (PARTITION BY {} ORDER BY pos) AS before_id FROM entries) AS e LEFT "
      "JOIN entries AS before ON before.rowid = before_id "
      "WHERE e.fresh AND e.n >= 0 AND ({}) AND ({})",
      duck::name_list(layout.all(), "e."), was_live, duck::name_list(layout.key()), condition, is_change);
}

}  // namespace weir::apply
