// A private folder for what a run spills to disk.
#pragma once

#include <string>

namespace weir::core {

class TemporaryFolder {
 public:
  // Also removes the folders that killed runs left behind. A kept folder stays for good.
  explicit TemporaryFolder(bool keep);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool keep_;
  int lock_ = -1;
};

}  // namespace weir::core
