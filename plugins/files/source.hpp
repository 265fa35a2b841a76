// Reads CSV, JSON Lines and Parquet files. A file is a dataset that is reloaded; a folder's files load once
// each.
#pragma once

#include <weir/source.hpp>

#include "plugins/files/format.hpp"

namespace weir::files {

class FilesSource : public Source {
 public:
  static About about();
  static void validate(const Json& options);
  explicit FilesSource(const Setup& setup);

  std::vector<Dataset> list() override;
  Dataset describe(const Selection& wanted) override;
  void read(const Read& read, const Output& out) override;

 private:
  Entry entry_of(const Selection& wanted) const;
  std::unique_ptr<Format> format_for(const Selection& wanted, const Entry& entry,
                                     const Json& checkpoint) const;
  void read_whole(const Selection& wanted, const Entry& entry, const Output& out) const;

  Context context_;
  Json options_;
  std::string url_;
  std::unique_ptr<Store> store_;
  Listing listing_;
};

}  // namespace weir::files
