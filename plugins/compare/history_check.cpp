#include "plugins/compare/history_check.hpp"

#include <format>

#include "plugins/compare/hash_columns.hpp"
#include "plugins/lib/columns/live_rows.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::compare {
namespace {

// Fills `versions` and `live` with keys and hashes, and the former with spans too.
void load_hashes(const Context& context, duck::Scratch& scratch, const std::string& source,
                 const Schema& compared) {
  const Schema spans{{from_column, Kind::instant}, {to_column, Kind::instant}};
  const auto load = [&](const char* role, const char* into, const Schema& own) {
    Schema wanted = compared;
    wanted.insert(wanted.end(), own.begin(), own.end());
    Schema kept = weir::numbered(compared.key());
    kept.insert(kept.end(), own.begin(), own.end());
    auto rows = duck::fill(*scratch, into, with_hash(kept));
    const Schema stored = context.describe_table(role, wanted).value_or(Schema());
    const Schema scanned = stored.where([&](const Column& column) { return wanted.has(column.name); });
    Conformer values(scratch, scanned, compared);
    Schema unhashed = compared.key();
    unhashed.insert(unhashed.end(), own.begin(), own.end());
    Conformer rest(scratch, scanned, unhashed);
    const auto add = [&](const Batch& batch) {
      rows.add(with_hashes(rest(batch), hash_rows(values(batch))));
    };
    if (!scanned.empty())
      own.empty() ? scan_live_rows(context, source, stored, scanned, add)
                  : context.scan_table(role, scanned, of_source(source), add);
    rows.finish();
  };
  load(history_table, "versions", spans);
  load(main_table, "live", {});
}

}  // namespace

Json check_history(const Context& context, duck::Scratch& scratch, const std::string& source,
                   const Schema& compared, size_t most_examples) {
  load_hashes(context, scratch, source, compared);
  const Schema columns = compared.key();
  const Schema aliases = weir::numbered(columns);
  const std::string key = duck::name_list(aliases);
  const std::string open = std::format("SELECT {}, high, low FROM versions WHERE {} IS NULL", key, to_column);
  // Each says whether the source's present rows can mend what breaks it.
  const std::vector<std::tuple<const char*, bool, std::string>> rules{
      {"a version is empty or has no start", false,
       std::format("FROM versions WHERE {0} IS NULL OR {1} <= {0}", from_column, to_column)},
      {"versions overlap", false,
       std::format(
           "FROM versions SEMI JOIN (SELECT {0} FROM versions GROUP BY ALL HAVING count(*) > 1) USING ({0}) "
           "QUALIFY lead({1}) OVER (PARTITION BY {0} ORDER BY {1}, {2}) < coalesce({2}, 'infinity')",
           key, from_column, to_column)},
      {"the open version is not the table's row", true,
       std::format("({0} EXCEPT FROM live) UNION ALL (FROM live EXCEPT {0})", open)}};
  Json faults = Json::array();
  for (const auto& [fault, repairable, rows] : rules) {
    scratch->create_as("faulty", std::format("SELECT DISTINCT {} FROM ({})", key, rows));
    const int64_t count = scratch->count("faulty");
    if (count == 0) continue;
    Json keys = Json::array();
    scratch->query(std::format("FROM faulty ORDER BY ALL LIMIT {}", most_examples), aliases,
                   [&](const Batch& batch) {
                     for (size_t row = 0; row < batch.rows; ++row) {
                       Json& parts = keys.emplace_back();
                       for (size_t i = 0; i < columns.size(); ++i)
                         parts[columns[i].name] = batch[i].is_null(row) ? Json() : Json(batch[i].text(row));
                     }
                   });
    faults.push_back({{"fault", fault}, {"count", count}, {"keys", keys}, {"repairable", repairable}});
  }
  return faults;
}

}  // namespace weir::compare
