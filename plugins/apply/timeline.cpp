#include "plugins/apply/timeline.hpp"

#include <format>

namespace weir::apply {

Timeline::Timeline(Workshop& shop, Tables& tables, const Spool& spool)
    : shop_(shop),
      tables_(tables),
      layout_(tables.layout()),
      spool_(spool),
      inheriting_(spool.inheriting()),
      key_(duck::name_list(layout_.key())),
      data_(duck::name_list(layout_.all())) {}

std::string Timeline::is_partial() const {
  std::string sql = "(false";
  for (const Column& column : inheriting_) sql += " OR u_" + column.name;
  return sql + ")";
}

std::string Timeline::flags(const std::string& inherits) const {
  std::string sql;
  for (const Column& column : inheriting_) {
    const std::string& name = layout_.name_of(column.name);
    sql += std::format(
        ", coalesce(list_contains(from_json({0}, '[\"VARCHAR\"]'), {1}), false) AS u_{2}, false AS need_{2}",
        inherits, duck::literal(name), column.name);
  }
  return sql;
}

std::string Timeline::fresh_entries(bool history_is_empty) const {
  const Settings& settings = shop_.settings;
  std::string time = std::format("coalesce(time, {})", settings.now_sql());
  std::string timed = "time IS NOT NULL";
  if (const auto& from = settings.history.from; !from.empty()) {
    const std::string dated = settings.instant_sql(layout_.alias(from), layout_.columns().named(from).type);
    time = std::format("CASE WHEN gone THEN {0} ELSE coalesce({1}, {0}) END", time, dated);
    timed = "(time IS NOT NULL OR NOT gone)";
  } else if (history_is_empty && spool_.had(WEIR_COLUMN_TIME)) {
    const std::string precedes_feed =
        "NOT gone AND seq IS NULL AND n < (SELECT coalesce(min(n), 1e18) FROM changes WHERE time IS NOT "
        "NULL)";
    time = std::format("CASE WHEN {} THEN to_timestamp(0) ELSE {} END", precedes_feed, time);
  }
  const std::string counts = settings.deletes == Deletes::ignore ? "NOT gone OR moved OR inferred" : "true";
  return std::format(
      "SELECT * REPLACE ({} AS time), {} AS timed, seq AS own_seq, true AS fresh, false AS anchor, false AS "
      "blank FROM changes WHERE {}",
      time, timed, counts);
}

std::string Timeline::anchors(bool uses_journal) const {
  const std::string rest = "true AS anchor, false AS fresh, false AS blank, true AS timed" + flags("NULL");
  const std::string unknown =
      uses_journal ? std::format("ANTI JOIN journal AS j ON {}", duck::all_equal(layout_.key(), "s", "j"))
                   : "";
  if (!tables_.history) {
    std::string sql =
        std::format("SELECT {}, false AS gone, to_timestamp(0) AS time, 0 AS n, {} FROM stored AS s {}",
                    duck::name_list(layout_.all(), "s."), rest, unknown);
    if (!tables_.marks_deletes()) return sql;
    return sql + std::format(
                     " UNION ALL BY NAME SELECT {}, true AS gone, deleted_at AS time, 1 AS n, {} FROM stored "
                     "AS s {} WHERE deleted_at IS NOT NULL",
                     duck::name_list(layout_.key(), "s."), rest, unknown);
  }
  // A sequence puts a change after all that is stored, but a backdated row may land anywhere in it.
  const std::string needed = shop_.settings.history.from.empty() ? "next_from IS NULL" : "true";
  const std::string from = std::format("FROM spans AS s {} WHERE {}", unknown, needed);
  return std::format(
      "SELECT {0}, false AS gone, valid_from AS time, place * 2 AS n, {2} {3} UNION ALL BY NAME "
      "SELECT {1}, true AS gone, valid_to AS time, place * 2 + 1 AS n, {2} {3} AND valid_to IS NOT NULL AND "
      "valid_to IS DISTINCT FROM next_from",
      duck::name_list(layout_.all(), "s."), duck::name_list(layout_.key(), "s."), rest, from);
}

std::string Timeline::journal_entries() const {
  const std::string rest =
      "j.gone, j.seq, j.time, j.pos AS n, j.anchor, false AS fresh, true AS timed" + flags("j.inherits");
  if (tables_.history) return std::format("SELECT {}, false AS blank, {} FROM journal AS j", data_, rest);
  // Whichever entry last set a value, the main table has it.
  const std::string values = join(
      layout_.all(), ", ", [](const Column& column) { return (column.key > 0 ? "j." : "s.") + column.name; });
  return std::format("SELECT {}, s.{} IS NULL AS blank, {} FROM journal AS j LEFT JOIN stored AS s ON {}",
                     values, layout_.key().front().name, rest, duck::all_equal(layout_.key(), "j", "s"));
}

void Timeline::build_from_changes(const Output& out) { order(fresh_entries(false), out); }

void Timeline::build(const Output& out, bool uses_journal, bool history_is_empty) {
  std::string all = fresh_entries(history_is_empty) + " UNION ALL BY NAME " + anchors(uses_journal);
  if (uses_journal) all += " UNION ALL BY NAME " + journal_entries();
  order(all, out);
}

void Timeline::order(const std::string& all, const Output& out) {
  const History& history = shop_.settings.history;
  duck::Connection& scratch = *shop_.scratch;
  const std::string arrival = std::format("PARTITION BY {} ORDER BY fresh, n", key_);
  const bool sequenced = spool_.had(WEIR_COLUMN_SEQUENCE) || tables_.journal;
  std::string settled = all;
  if (sequenced) {
    // A delete without a time takes the run's, but not one so early that the row it deletes would outlast it.
    const std::string time =
        history.from.empty() ? "time"
                             : std::format("CASE WHEN timed THEN time ELSE max(time) OVER ({}) END", arrival);
    settled = std::format(
        "SELECT * REPLACE (CASE WHEN fresh AND seq IS NULL THEN max(seq) OVER ({}) ELSE seq END AS seq, {} "
        "AS time) FROM ({})",
        arrival, time, all);
  }
  scratch.create_as("entries", std::format("SELECT *, time AS due, row_number() OVER (PARTITION BY {} ORDER "
                                           "BY {}seq NULLS FIRST, fresh, n) AS pos FROM ({})",
                                           key_, history.from.empty() ? "" : "time, ", settled));
  if (tables_.history) find_starts();
  const auto fold = [&] {
    if (!inheriting_.empty())
      fold_partial_rows(shop_, layout_, inheriting_, spool_.had(WEIR_COLUMN_OLD_PREFIX), out);
  };
  if (history.truncates) {
    // A row that turns out bad must drop no versions.
    fold();
    truncate_backdated();
  }
  if (tables_.journal) drop_repeats();
  if (!history.truncates) fold();
}

void Timeline::find_starts() {
  const Settings& settings = shop_.settings;
  // In the order of sequences the anchors come first; in that of dates, a backdated entry may come before
  // them.
  const std::string first = settings.history.from.empty() ? "min(time) AS start FROM entries WHERE anchor"
                                                          : settings.version_start_sql("min(time)") +
                                                                " AS start FROM entries WHERE NOT fresh";
  shop_.scratch->create_as("starts", std::format("SELECT {}, {} GROUP BY ALL", key_, first));
}

void Timeline::truncate_backdated() {
  // The entries that values were taken from may go, so the values must stay.
  for (const Column& column : inheriting_)
    shop_.scratch->execute("UPDATE entries SET u_" + column.name + " = false");
  shop_.scratch->execute(
      std::format("DELETE FROM entries AS e USING (SELECT {}, min(time) AS earliest FROM entries WHERE fresh "
                  "GROUP BY ALL) AS brought WHERE {} AND NOT e.fresh AND e.time >= earliest",
                  key_, duck::all_equal(layout_.key(), "e", "brought")));
}

// A change that is delivered again says nothing new, though it comes at a later run's time.
void Timeline::drop_repeats() {
  std::string same_values = "NOT before.blank";
  for (const Column& column :
       layout_.aliased([&](const Column& one) { return one.key == 0 && layout_.is_live(one); })) {
    const std::string differs = duck::differs("e." + column.name, "before." + column.name, column.type);
    same_values +=
        inheriting_.has(column.name)
            ? std::format(" AND e.u_{0} = before.u_{0} AND (e.u_{0} OR NOT ({1}))", column.name, differs)
            : std::format(" AND NOT ({})", differs);
  }
  // Without history only the last entry's values are known, and a reload forgets what was delivered.
  const std::string comparable = tables_.history && !shop_.settings.reload ? "true" : "before.fresh";
  shop_.scratch->execute(
      std::format("DELETE FROM entries AS e USING entries AS before WHERE {} AND before.pos = e.pos - 1 AND "
                  "e.fresh AND NOT e.moved AND e.gone = before.gone "
                  "AND e.seq IS NOT DISTINCT FROM before.seq AND (e.time = before.time OR (NOT e.timed AND "
                  "e.own_seq IS NOT NULL)) AND (e.gone OR ({} AND {}))",
                  duck::all_equal(layout_.key(), "e", "before"), comparable, same_values));
}

}  // namespace weir::apply
