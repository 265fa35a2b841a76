#include "plugins/iceberg/revision.hpp"

#include <weir/builder.hpp>

#include <format>

namespace weir::iceberg {
namespace {

constexpr size_t files_per_manifest = 1000;

int64_t live_count(const Json& manifest) {
  return manifest.at("added_files_count").get<int64_t>() + manifest.at("existing_files_count").get<int64_t>();
}

// By the specification's word for what is counted.
std::map<std::string, int64_t> tally(const std::vector<ContentFile>& files) {
  std::map<std::string, int64_t> totals{{"data-files", 0},       {"records", 0},          {"delete-files", 0},
                                        {"position-deletes", 0}, {"equality-deletes", 0}, {"files-size", 0}};
  for (const ContentFile& file : files) {
    ++totals[file.content() == Content::data ? "data-files" : "delete-files"];
    totals[std::array{"records", "position-deletes", "equality-deletes"}.at(
        static_cast<size_t>(file.content()))] += file.rows();
    totals["files-size"] += file.bytes();
  }
  return totals;
}

}  // namespace

bool is_small_manifest(const Json& manifest) {
  return std::cmp_less(live_count(manifest), files_per_manifest / 4);
}

Revision::Revision(Lake& lake, Table name, Metadata base, Json updates)
    : lake_(lake),
      name_(std::move(name)),
      base_(std::move(base)),
      updates_(std::move(updates)),
      next_(updates_.empty() ? base_ : Metadata(base_.with(updates_), base_.file())) {}

LiveRows& Revision::rows() { return rows_ ? *rows_ : rows_.emplace(lake_, base_); }

void Revision::add(Json record, int spec) {
  added_.push_back({std::make_shared<const Json>(std::move(record)), spec});
}

void Revision::rewrite(const ContentFile& file, const Schema& columns, const Marks& marks) {
  if (!rewritten_)
    rewritten_.emplace(lake_.new_files(next_, "rows", columns, next_.partitioning(next_.default_spec())));
  rows().read(file, columns, [&](const Batch& batch) { rewritten_->add(batch); }, marks);
  if (file.status != Status::added) remove(file);
}

void Revision::mark(const std::vector<std::pair<const ContentFile*, const Marks*>>& marked) {
  // A delete file serves one partition, and is in the order of paths and positions.
  std::map<std::string, std::map<std::string, size_t>> by_partition;
  for (size_t i = 0; i < marked.size(); ++i)
    by_partition[marked[i].first->partition(next_)][marked[i].first->path()] = i;
  for (const auto& [partition, by_path] : by_partition) {
    files::FileSet set = lake_.new_files(next_, "deletes", position_delete_columns());
    BatchBuilder positions(position_delete_columns());
    for (const auto& [path, index] : by_path) {
      const Marks& marks = *marked[index].second;
      for (size_t position = 0; position < marks.size(); ++position) {
        if (!marks[position]) continue;
        positions[0].append_bytes(path);
        positions[1].append_value(static_cast<int64_t>(position));
        if (positions.full()) set.add(positions.finish());
      }
    }
    set.add(positions.finish());
    const ContentFile& first = *marked[by_path.begin()->second].first;
    for (Json& record : records_of(set, Content::position_deletes)) {
      record["partition"] = first.record->at("partition");
      written_.push_back(record.at("file_path"));
      add(std::move(record), first.spec);
    }
  }
}

void Revision::set_property(const std::string& name, const std::string& value) {
  updates_.push_back({{"action", "set-properties"}, {"updates", {{name, value}}}});
}

void Revision::put(const std::string& url, const std::string& bytes) {
  lake_.stores.at(url).put(url, bytes);
  written_.push_back(url);
}

std::vector<Json> Revision::write_manifests(const Json& snapshot) {
  std::map<std::pair<bool, int>, std::vector<ContentFile>> pools;
  const auto pool = [&](const ContentFile& file) {
    pools[{file.content() == Content::data, file.spec}].push_back(file);
  };
  std::ranges::for_each(added_, pool);
  std::vector<Json> kept;
  for (Json& manifest : lake_.manifests(base_.snapshot())) {
    if (live_count(manifest) == 0) continue;
    const auto is_removed = [&](const ContentFile& file) { return removed_.contains(file.path()); };
    if (!(tidies_ && is_small_manifest(manifest)) &&
        (removed_.empty() || std::ranges::none_of(lake_.files_of(manifest), is_removed))) {
      kept.push_back(std::move(manifest));
      continue;
    }
    for (ContentFile file : lake_.files_of(manifest)) {
      if (is_removed(file)) file.status = found_removed_.emplace_back(file).status = Status::deleted;
      pool(file);
    }
  }
  std::vector<Json> manifests;
  const std::string stem = std::format("{}/metadata/{}", next_.location(), new_uuid());
  for (const auto& [kind, files] : pools) {
    for (auto first = files.begin(); first != files.end();) {
      const auto end = std::ranges::next(first, files_per_manifest, files.end());
      NewManifest made = make_manifest(next_, snapshot, {std::exchange(first, end), end});
      made.record["manifest_path"] = std::format("{}-m{}.avro", stem, manifests.size());
      put(made.record.at("manifest_path"), made.bytes);
      manifests.push_back(std::move(made.record));
    }
  }
  std::ranges::move(kept, std::back_inserter(manifests));
  return manifests;
}

Json Revision::summary() const {
  const auto added = tally(added_);
  const auto removed = tally(found_removed_);
  const bool takes_away = !found_removed_.empty() || added.at("delete-files") > 0;
  Json words{{"operation", tidies_                      ? "replace"
                           : !takes_away                ? "append"
                           : added.at("data-files") > 0 ? "overwrite"
                                                        : "delete"}};
  const Json before =
      base_.snapshot() != nullptr ? base_.snapshot()->value("summary", Json::object()) : Json();
  for (const auto& [what, count] : added) {
    if (count > 0) words["added-" + what] = std::to_string(count);
    if (removed.at(what) > 0)
      words[(what == "data-files" || what == "records" ? "deleted-" : "removed-") + what] =
          std::to_string(removed.at(what));
    if (const auto total = before.is_null() ? 0 : parse_number<int64_t>(before.value("total-" + what, "")))
      words["total-" + what] = std::to_string(*total + count - removed.at(what));
  }
  return words;
}

void Revision::add_snapshot() {
  const auto id = static_cast<int64_t>(std::stoull(files::random_id(), nullptr, 16) >> 1U);
  Json snapshot{
      {"snapshot-id", id},
      {"sequence-number", base_.json().at("last-sequence-number").get<int64_t>() + 1},
      {"timestamp-ms", std::max(now_micros() / 1000, base_.json().at("last-updated-ms").get<int64_t>())},
      {"schema-id", next_.json().at("current-schema-id")},
      {"manifest-list", std::format("{}/metadata/snap-{}-1-{}.avro", next_.location(), id, new_uuid())}};
  if (base_.snapshot() != nullptr) snapshot["parent-snapshot-id"] = base_.snapshot_id();
  const auto manifests = write_manifests(snapshot);
  put(snapshot.at("manifest-list"), manifest_list_bytes(snapshot, manifests));
  snapshot["summary"] = summary();
  std::ranges::copy(snapshot_updates(snapshot), std::back_inserter(updates_));
}

void Revision::discard() noexcept {
  if (rewritten_) rewritten_->discard();
  auto ignored = sized<WeirError>();
  guard(&ignored, [&] {
    for (const auto& url : written_) lake_.remove(url);
  });
}

void Revision::write_files() {
  if (std::exchange(has_files_, true)) return;
  for (Json& record : rewritten_ ? records_of(*rewritten_) : std::vector<Json>()) {
    written_.push_back(record.at("file_path"));
    add(std::move(record), next_.default_spec());
  }
  if (!added_.empty() || !removed_.empty() || tidies_) add_snapshot();
}

std::optional<Metadata> Revision::commit() {
  write_files();
  auto committed = lake_.catalog->commit(name_, base_, updates_);
  if (committed) return committed;
  // A request that is sent again on the way, after it succeeded, is refused too.
  auto now = written_.empty() ? std::nullopt : lake_.catalog->load(name_);
  const auto is_ours = [&](const Json& snapshot) {
    return snapshot.value("manifest-list", "") == written_.back();
  };
  if (now && std::ranges::any_of(now->snapshots(), is_ours)) return now;
  discard();
  return std::nullopt;
}

}  // namespace weir::iceberg
