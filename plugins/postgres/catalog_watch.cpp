#include "plugins/postgres/catalog_watch.hpp"

#include <format>

namespace weir::postgres {

CatalogWatch::CatalogWatch(Connection& connection, std::string publication, const Read& read)
    : connection_(connection), publication_(std::move(publication)) {
  // The planner takes the query for a large one, and compiling it costs far more than running it.
  connection_.execute("SET jit = off");
  for (const Selection& wanted : read.datasets) {
    if (!wanted.is(WEIR_SELECTION_INACTIVE)) tables_.push_back(Position(wanted.checkpoint).table);
  }
  revisions_ = revisions_of(tables_);
}

// A row of the catalog gets a new xmin whenever it is altered. VACUUM and ANALYZE leave it as it is.
std::map<uint32_t, std::string> CatalogWatch::revisions_of(const std::vector<uint32_t>& tables) {
  const char* by_schema =
      connection_.server_version() >= 150'000
          ? "SELECT oid FROM pg_publication_namespace WHERE pnpubid = p.oid AND pnnspid = n.oid"
          : "SELECT NULL::oid";
  const std::string query = std::format(R"(
      WITH RECURSIVE tree AS (
        SELECT id AS root, id, '' AS link FROM unnest($1::oid[]) AS id
        UNION ALL SELECT root, inhrelid, h.xmin::text FROM tree JOIN pg_inherits h ON inhparent = id)
      SELECT root, md5(string_agg(concat_ws(' ', id, link, c.xmin, n.xmin, p.xmin, ({}),
        (SELECT r.oid FROM pg_publication_rel r WHERE prrelid = id AND prpubid = p.oid),
        (SELECT string_agg(i.xmin::text, ',' ORDER BY indexrelid) FROM pg_index i WHERE indrelid = id AND (indisprimary OR indisreplident)),
        (SELECT string_agg(concat(a.xmin, {}), ',' ORDER BY a.attnum) FROM pg_attribute a WHERE a.attrelid = tree.id AND a.attnum > 0)),
        ';' ORDER BY id))
      FROM tree JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
      LEFT JOIN pg_publication p ON pubname = $2 GROUP BY root)",
                                        by_schema, postgres_sql::spelling_of_type("a.atttypid"));
  const std::string list =
      join(std::set(tables.begin(), tables.end()), ",", [](uint32_t oid) { return std::to_string(oid); });
  std::map<uint32_t, std::string> revisions;
  for (const auto& row : connection_.rows(query, {"{" + list + "}", publication_}))
    revisions[to_oid(row[0])] = row[1];
  return revisions;
}

bool CatalogWatch::has_changed(uint32_t table) { return revisions_of({table})[table] != revisions_[table]; }

std::vector<uint32_t> CatalogWatch::sweep(Lsn reached) {
  // A commit is in the log a moment before it shows in the catalog.
  if (std::exchange(swept_to_, reached) != reached) sweeps_left_ = 3;
  const auto start = Clock::now();
  if (sweeps_left_ == 0 || start < sweep_due_) return {};
  --sweeps_left_;
  auto found = changed();
  // It takes at most this share of the time, however many tables there are.
  constexpr int share = 100;
  sweep_due_ = start + ((Clock::now() - start) * share);
  return found;
}

std::vector<uint32_t> CatalogWatch::changed() {
  auto now = revisions_of(tables_);
  std::vector<uint32_t> found;
  std::ranges::copy_if(tables_, std::back_inserter(found),
                       [&](uint32_t table) { return now[table] != revisions_[table]; });
  return found;
}

}  // namespace weir::postgres
