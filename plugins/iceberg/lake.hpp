// What the parts of the target share: its settings, the catalog, and the files behind the tables.
#pragma once

#include <weir/component.hpp>

#include "plugins/iceberg/catalog.hpp"
#include "plugins/lib/formats/input.hpp"
#include "plugins/lib/iceberg/manifests.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir::iceberg {

// Table properties.
inline constexpr const char* creator_property = "weir.created-by";
inline constexpr const char* applied_prefix = "weir.applied.";  // And the pipeline: its last change set.

std::vector<Option> lake_options();
// Of the catalog that the options name.
bool is_rest(const Json& options);

class Lake {
 public:
  explicit Lake(const Setup& setup);

  const Json& options() const { return options_; }
  int64_t file_bytes() const { return parse_size(options_.at("file_size").get<std::string>()).value_or(0); }

  files::File open(const ContentFile& file);
  void remove(const std::string& url) { stores.at(url).remove(url); }
  // Of a snapshot, or of none.
  std::vector<Json> manifests(const Json* snapshot);
  const std::vector<ContentFile>& files_of(const Json& manifest);
  std::vector<ContentFile> live_files(const Metadata& table);
  // For new files of the table. `purpose` goes into their names.
  files::FileSet new_files(const Metadata& table, const char* purpose, Schema columns,
                           files::Partitioning partitioning = {});

  Context context;
  Stores stores;
  std::unique_ptr<Catalog> catalog;
  duck::Scratch scratch;

 private:
  Json options_;
  // These files never change.
  std::map<std::string, std::vector<ContentFile>> manifests_;
  size_t remembered_files_ = 0;
};

}  // namespace weir::iceberg
