#include "plugins/apply/stored_snapshots.hpp"

#include <format>

#include "plugins/lib/columns/own_rows.hpp"

namespace weir::apply {
namespace {

// Makes the scratch table `stored_scopes`, of each such snapshot's value and place.
void list_scopes(Workshop& shop, const Spool& spool) {
  const Schema columns{{"scope", Kind::text}, {"place", Kind::int64}};
  BatchBuilder rows(columns);
  for (const Snapshot& snapshot : spool.snapshots()) {
    if (snapshot.is_stored) rows.append_row({snapshot.scope_value, std::to_string(snapshot.begin * 2)});
  }
  auto table = duck::fill(*shop.scratch, "stored_scopes", columns);
  table.add(rows.finish());
  table.finish();
}

}  // namespace

void heed_stored_snapshots(Workshop& shop, Tables& tables, Spool& spool, uint32_t feed_flags) {
  const Layout& layout = tables.layout();
  const Snapshot& any = *std::ranges::find_if(spool.snapshots(), &Snapshot::is_stored);
  if (!tables.main->exists()) return;
  if (!layout.columns().has(any.scope_column)) {
    // Then every stored row has come again, in its place.
    if ((feed_flags & WEIR_FEED_INCOMPLETE) == 0) return;
    throw config_error(
        std::format("the source no longer has some of its rows, and without the column {} they cannot be "
                    "told from those that come again; '--reload --force' removes them",
                    any.scope_column));
  }
  const std::string key = duck::name_list(layout.key());
  auto wanted = layout.with_aliases(layout.columns().key());
  wanted.push_back({{any.scope_column, Kind::text}, "scope"});
  // Unless deletes are marked, a column of that name is plain data.
  wanted.push_back({{tables.marks_deletes() ? deleted_at_column : "", Kind::instant}, "deleted_at"});
  tables.main->load("scoped_keys", wanted,
                    shop.settings.reload ? std::nullopt
                                         : shop.match_for(std::format("SELECT DISTINCT {} FROM changes", key),
                                                          layout.columns().key()));
  list_scopes(shop, spool);
  const std::string kept = "(FROM scoped_keys JOIN stored_scopes USING (scope) WHERE deleted_at IS NULL)";
  shop.scratch->execute(
      std::format("DELETE FROM changes USING {} AS kept WHERE {} AND changes.n < kept.place", kept,
                  duck::all_equal(layout.key(), "changes", "kept")));
  if (!shop.settings.reload) return;
  shop.scratch->create_as("kept_keys", std::format("SELECT {} FROM {}", key, kept));
  spool.keep_stored_rows_of("kept_keys");
}

void keep_last_changes(Workshop& shop, const Layout& layout, const Spool& spool) {
  if (shop.settings.reload || !shop.settings.history.from.empty() || spool.had(WEIR_COLUMN_SEQUENCE)) return;
  const std::string key = duck::name_list(layout.key());
  shop.scratch->execute(
      std::format("DELETE FROM changes USING (SELECT {0}, max(n) AS n FROM changes GROUP BY ALL HAVING "
                  "count(*) > 1) AS last "
                  "WHERE {1} AND changes.n < last.n",
                  key, duck::all_equal(layout.key(), "changes", "last")));
}

}  // namespace weir::apply
