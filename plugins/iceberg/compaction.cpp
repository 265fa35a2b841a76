// Compaction, which is part of a table's upkeep.
#include "plugins/iceberg/revision.hpp"
#include "plugins/iceberg/upkeep.hpp"

namespace weir::iceberg {
namespace {

// Each commit adds one or two.
constexpr int64_t most_small_manifests = 16;
constexpr size_t most_small_files = 8;

using Files = std::vector<const ContentFile*>;

struct Partition {
  Files data;
  Files position_deletes;
};

// Copy-on-write gathers small files without gathering manifests, so every so many commits get a look too.
bool is_due(const Metadata& table) {
  constexpr int64_t commits_per_look = 32;
  return table.snapshot() != nullptr &&
         table.snapshot()->value("sequence-number", int64_t{1}) % commits_per_look == 0;
}

// A file is joined only with about as much again, so that no row is written over and over.
Files worth_joining(Files files, int64_t file_bytes, Effort effort) {
  constexpr int64_t trifle = 100'000;
  std::erase_if(files, [&](const ContentFile* file) { return file->bytes() >= file_bytes / 2; });
  std::ranges::sort(files, {}, &ContentFile::bytes);
  size_t count = 0;
  int64_t smaller = 0;
  for (size_t i = 0; i < files.size(); smaller += files[i++]->bytes()) {
    if (effort == Effort::thorough || files[i]->bytes() <= std::max(trifle, smaller)) count = i + 1;
  }
  files.resize(count >= (effort == Effort::thorough ? 2 : most_small_files) ? count : 0);
  // Old rows first, which keeps the bounds of a growing key apart.
  std::ranges::sort(files, {}, &ContentFile::sequence);
  return files;
}

void compact_partition(Revision& revision, const Partition& partition, int64_t file_bytes, Effort effort,
                       Chores& chores) {
  const bool thorough = effort == Effort::thorough;
  Files chosen = worth_joining(partition.data, file_bytes, effort);
  if (chosen.empty() && !thorough && partition.position_deletes.size() < most_small_files) return;
  std::vector<std::pair<const ContentFile*, const Marks*>> still_marked;
  for (const ContentFile* file : partition.data) {
    if (std::ranges::count(chosen, file) > 0) continue;
    const Marks& gone = revision.rows().deleted(*file);
    const auto count = std::ranges::count(gone, true);
    if (thorough ? count > 0 || file->spec != revision.table().default_spec() : count * 3 > file->rows()) {
      chosen.push_back(file);
    } else if (count > 0) {
      still_marked.emplace_back(file, &gone);
    }
  }
  const Schema columns = revision.table().columns();
  for (const ContentFile* file : chosen) revision.rewrite(*file, columns);
  for (const ContentFile* file : partition.position_deletes) revision.remove(*file);
  revision.mark(still_marked);
  chores["files compacted"] += std::ssize(chosen) + std::ssize(partition.position_deletes);
}

}  // namespace

std::optional<Chores> compact(Lake& lake, const Table& name, Metadata& table, Effort effort) {
  const auto manifests = lake.manifests(table.snapshot());
  std::map<Json, int64_t> small_by_kind;
  for (const Json& manifest : manifests)
    small_by_kind[Json::array({manifest.at("content"), manifest.at("partition_spec_id")})] +=
        is_small_manifest(manifest) ? 1 : 0;
  int64_t spare = 0;
  for (const auto& [kind, count] : small_by_kind) spare += std::max<int64_t>(0, count - 1);
  Chores chores{{"files compacted", 0}};
  if (effort == Effort::as_needed && spare < most_small_manifests && !is_due(table)) return chores;

  Revision revision(lake, name, table);
  std::map<std::string, Partition> partitions;
  for (const ContentFile& file : revision.rows().data_files())
    partitions[file.partition(table)].data.push_back(&file);
  for (const ContentFile& file : revision.rows().delete_files()) {
    if (file.content() == Content::position_deletes) {
      partitions[file.partition(table)].position_deletes.push_back(&file);
    } else if (effort == Effort::thorough) {
      revision.remove(file);
      ++chores["files compacted"];
    }
  }
  for (const auto& [values, partition] : partitions)
    compact_partition(revision, partition, lake.file_bytes(), effort, chores);
  if (chores.at("files compacted") == 0 && spare == 0) return chores;
  revision.only_tidies();
  const auto committed = revision.commit();
  if (!committed) return std::nullopt;
  table = *committed;
  chores["manifests joined"] = spare;
  return chores;
}

}  // namespace weir::iceberg
