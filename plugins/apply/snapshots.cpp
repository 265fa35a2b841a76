#include "plugins/apply/snapshots.hpp"

#include <format>

#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

constexpr const char* unknown_key_warning =
    "a rejected row's key is unknown, so the snapshot removes nothing";

// Deletes, at the snapshot's end, the keys of `candidates` that it did not show.
int64_t add_deletes(Workshop& shop, const Layout& layout, Spool& spool, const std::string& candidates,
                    const Snapshot& snapshot) {
  const std::string time = snapshot.as_of == 0
                               ? "NULL"
                               : duck::value_literal(Kind::instant, format_timestamp(snapshot.as_of, true));
  return shop.scratch->execute(std::format(
      "INSERT INTO changes BY NAME SELECT {}, true AS gone, 'D' AS op, {} AS n, {} AS time, false AS moved, "
      "true AS inferred{} FROM {} AS old "
      "ANTI JOIN (FROM {} WHERE n BETWEEN {} AND {}) AS seen ON {}",
      duck::name_list(layout.key(), "old."), (snapshot.end * 2) + 1, time, spool.complete_row_flags(),
      candidates, spool.present(), snapshot.begin * 2, snapshot.end * 2,
      duck::all_equal(layout.key(), "old", "seen")));
}

// The scratch relation of the keys of the live stored rows.
std::string load_live_keys(Tables& tables, const Snapshot& scope = {}) {
  const Layout& layout = tables.layout();
  auto wanted = layout.with_aliases(layout.columns().key());
  if (tables.marks_deletes()) wanted.push_back({{deleted_at_column, Kind::instant}, "deleted_at"});
  std::string condition = tables.marks_deletes() ? "deleted_at IS NULL" : "true";
  std::optional<Match> match;
  if (!scope.scope_value.empty()) {
    match = match_text(scope.scope_column, scope.scope_value);
  } else if (!scope.scope_column.empty()) {
    // No scan can match NULL.
    wanted.push_back({{scope.scope_column, Kind::text}, "scope"});
    condition += " AND coalesce(scope, '') = ''";
  }
  tables.main->load("stored_keys", wanted, tables.replaces() ? no_rows() : match);
  return "(FROM stored_keys WHERE " + condition + ")";
}

// The keys that are live, and in the snapshot's scope, when it begins.
std::string candidates_for(Tables& tables, const Spool& spool, const Snapshot& snapshot) {
  const Layout& layout = tables.layout();
  const bool scoped = !snapshot.scope_column.empty();
  std::string stored = load_live_keys(tables, snapshot);
  if (snapshot.begin == 0) return stored;
  const std::string in_scope = scoped
                                   ? std::format("coalesce({}, '') = {}", layout.alias(snapshot.scope_column),
                                                 duck::literal(snapshot.scope_value))
                                   : "true";
  // With sequences, the last to arrive need not be the one that counts; a delete too many does no harm.
  return std::format(
      "(SELECT {0} FROM (SELECT {0}, -1 AS n, true AS inside FROM {1} UNION ALL SELECT {0}, n, NOT gone AND "
      "{2} FROM changes WHERE n < {3}) "
      "GROUP BY ALL HAVING {4})",
      duck::name_list(layout.key()), stored, in_scope, snapshot.begin * 2,
      spool.had(WEIR_COLUMN_SEQUENCE) || tables.journal ? "bool_or(inside)" : "arg_max(inside, n)");
}

// A row marked unchanged overrules the rows of its key that came before it in the snapshot.
void drop_overruled(Workshop& shop, const Layout& layout, Spool& spool, const Snapshot& snapshot) {
  if (shop.scratch->count(
          std::format("changes WHERE n BETWEEN {} AND {}", snapshot.begin * 2, snapshot.end * 2)) == 0)
    return;
  shop.scratch->execute(std::format(
      "DELETE FROM changes AS c USING {} AS seen WHERE seen.unchanged AND {} AND c.n >= {} AND c.n < seen.n "
      "AND seen.n < {}",
      spool.present(), duck::all_equal(layout.key(), "c", "seen"), snapshot.begin * 2, snapshot.end * 2));
}

}  // namespace

void add_snapshot_deletes(Workshop& shop, Tables& tables, Spool& spool, bool unique_keys) {
  const Settings& settings = shop.settings;
  const Layout& layout = tables.layout();
  if (settings.reload && spool.has_unknown_reject() && !tables.replaces())
    shop.context.warn(unknown_key_warning);
  int64_t removed = 0;
  for (const Snapshot& snapshot : spool.snapshots()) {
    if (snapshot.is_stored) continue;
    if (spool.has_unchanged_rows() && !unique_keys && settings.history.from.empty())
      drop_overruled(shop, layout, spool, snapshot);
    const bool scoped = !snapshot.scope_column.empty();
    if (settings.deletes == Deletes::ignore || (settings.shared && !scoped) ||
        (scoped && !layout.columns().has(snapshot.scope_column)))
      continue;
    // A reload looks at the stored rows once, at its end.
    if (settings.reload && (snapshot.begin == 0 || scoped)) continue;
    if (scoped && !tables.main->exists()) continue;
    if (snapshot.has_unknown_reject) {
      shop.context.warn(unknown_key_warning);
      continue;
    }
    removed += add_deletes(shop, layout, spool, candidates_for(tables, spool, snapshot), snapshot);
  }
  // In a reload only the net difference counts.
  if (removed > 0 && settings.removals.applies() && !settings.reload)
    settings.removals.check(removed, shop.scratch->count(load_live_keys(tables)));
}

void add_reload_deletes(Workshop& shop, const Layout& layout, Spool& spool, const std::string& stored) {
  if (!spool.has_unknown_reject()) add_deletes(shop, layout, spool, stored, {.end = spool.arrivals()});
}

}  // namespace weir::apply
