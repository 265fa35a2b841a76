// The datasets at a url: a file, or a folder's files and subfolders.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/files/table_manifest.hpp"

namespace weir::files {

struct Entry {
  bool is_folder = false;
  std::vector<File> files;  // In name order, or in that of the manifest.
  std::vector<std::string> skipped;
  std::set<std::string> unsettled;
  std::optional<TableManifest> manifest;
};

class Listing {
 public:
  // `format` and `pattern` may be empty.
  Listing(Store& store, const std::string& url, std::string format, std::string pattern);

  std::vector<Dataset> datasets() const;
  // The dataset's files, once they have not changed for `time`. Those that go on changing are `unsettled`.
  Entry settled_entry(const std::string& dataset, std::chrono::microseconds time,
                      const Context& context) const;

 private:
  struct Place {
    Object object;
    std::string clash;  // Another file or folder has the same stem.
  };

  std::optional<File> file_for(const Object& object, const std::string& name) const;
  bool matches(const std::string& name) const;
  Entry folder_entry(const Object& folder) const;
  Entry present_entry(const std::string& dataset) const;

  Store& store_;
  std::string format_;
  std::string pattern_;
  bool names_one_file_ = false;
  std::map<std::string, Place> places_;
};

}  // namespace weir::files
