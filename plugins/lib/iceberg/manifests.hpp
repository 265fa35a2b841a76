// Manifests, which list data and delete files, and the manifest lists of snapshots.
#pragma once

#include "plugins/lib/data_files/file_set.hpp"
#include "plugins/lib/iceberg/metadata.hpp"

namespace weir::iceberg {

enum class Content : uint8_t { data, position_deletes, equality_deletes };
enum class Status : uint8_t { existing, added, deleted };

struct ContentFile {
  // The manifest's `data_file`, with `partition` as a list.
  std::shared_ptr<const Json> record;
  int spec = 0;
  Status status = Status::added;
  // The rest is known once it is committed.
  int64_t snapshot = 0;
  int64_t sequence = INT64_MAX;
  int64_t file_sequence = 0;

  const std::string& path() const { return record->at("file_path").get_ref<const std::string&>(); }
  Content content() const { return static_cast<Content>(record->at("content").get<int>()); }
  int64_t rows() const { return record->at("record_count"); }
  int64_t bytes() const { return record->at("file_size_in_bytes"); }
  // Equal for the files of one partition.
  std::string partition(const Metadata& table) const;
  // Spelt as the table's present types have them, since a decimal may have been widened.
  Json partition_values(const Metadata& table) const;
  files::Statistics statistics(const Column& column) const;
};

// The `data_file` of each file that the set wrote.
std::vector<Json> records_of(files::FileSet& set, Content content = Content::data);

// A manifest is known by its record in a manifest list.
std::vector<Json> parse_manifest_list(std::string_view bytes, const std::string& url);
std::string manifest_list_bytes(const Json& snapshot, const std::vector<Json>& manifests);
// Only the files that are live.
std::vector<ContentFile> parse_manifest(std::string_view bytes, const Json& manifest);

struct NewManifest {
  std::string bytes;
  Json record;  // Without its path.
};
// The files are of one spec, and either all data or all deletes.
NewManifest make_manifest(const Metadata& table, const Json& snapshot, const std::vector<ContentFile>& files);

}  // namespace weir::iceberg
