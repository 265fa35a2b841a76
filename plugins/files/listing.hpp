// The datasets at a path: a file, or a folder's files and subfolders.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace weir::files {

struct File {
  std::filesystem::path path;
  std::string name;  // From the source's folder on, as `_weir_file` and messages give it.
  std::string format;
  bool gzipped = false;

  int64_t modified() const;
  // Changes when the file does.
  std::string stamp() const;
};

struct Entry {
  bool is_folder = false;
  std::vector<File> files;  // In name order.
  std::vector<std::string> skipped;
  std::string clash;  // Another file or folder has the same stem.
};

// `format` and `pattern` may be empty.
std::map<std::string, Entry> list_datasets(const std::filesystem::path& root, const std::string& format,
                                           const std::string& pattern);

}  // namespace weir::files
