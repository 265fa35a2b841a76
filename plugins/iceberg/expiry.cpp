#include "plugins/iceberg/expiry.hpp"

#include <set>

namespace weir::iceberg {
namespace {

constexpr const char* swept_property = "weir.swept-on";

// The urls of the snapshots' manifest lists, manifests and live files.
std::set<std::string> files_of(Lake& lake, const Json& snapshots) {
  std::set<std::string> urls;
  for (const Json& snapshot : snapshots) {
    urls.insert(snapshot.at("manifest-list").get<std::string>());
    for (const Json& manifest : lake.manifests(&snapshot)) {
      if (!urls.insert(manifest.at("manifest_path").get<std::string>()).second) continue;
      for (const ContentFile& file : lake.files_of(manifest)) urls.insert(file.path());
    }
  }
  return urls;
}

// A table says so when it shares its files with another.
bool owns_files(const Metadata& table) { return table.property("gc.enabled") != "false"; }

// Files that were added from elsewhere are their owner's.
void remove_if_inside(Lake& lake, const Metadata& table, const std::string& url) {
  if (owns_files(table) && url.starts_with(table.location() + "/")) lake.remove(url);
}

std::vector<files::Object> stored_files(Lake& lake, const Metadata& table) {
  std::vector<files::Object> all;
  for (const char* folder : {"/data", "/metadata"}) {
    for (files::Object& object : lake.stores.at(table.location()).files_in(table.location() + folder)) {
      const auto is_kind = [&](const char* ending) { return object.name.ends_with(ending); };
      if (std::ranges::any_of(std::array{".parquet", ".avro", ".metadata.json", ".tmp"}, is_kind))
        all.push_back(std::move(object));
    }
  }
  return all;
}

}  // namespace

std::optional<Chores> expire_snapshots(Lake& lake, const Table& name, Metadata& table, size_t most,
                                       Effort effort) {
  constexpr int64_t day_ms = micros_per_day / 1000;
  const int64_t oldest_ms = (now_micros() - duration_of(lake.options().at("snapshot_age")).count()) / 1000;
  std::set<Json> pinned{table.snapshot_id()};
  for (const Json& reference : table.json().value("refs", Json::object()))
    pinned.insert(reference.at("snapshot-id"));
  std::vector<const Json*> newest_first;
  for (const Json& snapshot : table.snapshots()) newest_first.push_back(&snapshot);
  std::ranges::sort(newest_first, std::greater(),
                    [](const Json* one) { return one->value("sequence-number", int64_t{0}); });

  Json expired = Json::array();
  Json ids = Json::array();
  bool is_overdue = false;
  for (size_t i = 0; i < newest_first.size(); ++i) {
    const Json& snapshot = *newest_first[i];
    if (pinned.contains(snapshot.at("snapshot-id")) || (i < most && snapshot.at("timestamp-ms") >= oldest_ms))
      continue;
    expired.push_back(snapshot);
    ids.push_back(snapshot.at("snapshot-id"));
    // To find what they leave behind takes every manifest, so it waits until there are several.
    is_overdue = is_overdue || expired.size() > std::max<size_t>(8, most / 4) ||
                 snapshot.at("timestamp-ms") < oldest_ms - day_ms;
  }
  Chores chores;
  if (expired.empty() || (effort == Effort::as_needed && !is_overdue)) return chores;

  const std::string today = format_date(now_micros() / micros_per_day);
  const bool sweeps = effort == Effort::as_needed && table.property(swept_property) != today;
  const auto before = files_of(lake, expired);
  const auto committed = lake.catalog->commit(
      name, table,
      Json::array({{{"action", "remove-snapshots"}, {"snapshot-ids", ids}},
                   {{"action", "set-properties"}, {"updates", {{swept_property, today}}}}}));
  if (!committed) return std::nullopt;
  table = *committed;
  const auto needed = files_of(lake, table.snapshots());
  for (const auto& url : before) {
    if (!needed.contains(url)) remove_if_inside(lake, table, url);
  }
  chores["snapshots expired"] = std::ssize(expired);
  if (sweeps) chores["orphans removed"] = remove_orphans(lake, table);
  return chores;
}

int64_t remove_orphans(Lake& lake, const Metadata& table) {
  if (!owns_files(table)) return 0;
  const int64_t newest = (now_micros() - duration_of(lake.options().at("orphan_age")).count()) * 1000;
  // By name alone, since writers spell the rest of a url in several ways.
  std::set<std::string, std::less<>> needed{std::string(files::last_part(table.file()))};
  for (const auto& url : files_of(lake, table.snapshots())) needed.emplace(files::last_part(url));
  for (const Json& former : table.json().value("metadata-log", Json::array()))
    needed.emplace(files::last_part(former.at("metadata-file").get<std::string>()));
  for (const char* kind : {"statistics", "partition-statistics"}) {
    for (const Json& file : table.json().value(kind, Json::array()))
      needed.emplace(files::last_part(file.at("statistics-path").get<std::string>()));
  }
  int64_t removed = 0;
  for (const files::Object& object : stored_files(lake, table)) {
    if (object.modified >= newest || needed.contains(files::last_part(object.url))) continue;
    lake.remove(object.url);
    ++removed;
  }
  return removed;
}

void remove_all_files(Lake& lake, const Metadata& table) {
  for (const files::Object& object : stored_files(lake, table)) remove_if_inside(lake, table, object.url);
}

}  // namespace weir::iceberg
