// Reads a folder as a feed.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/files/deliveries.hpp"
#include "plugins/files/format.hpp"

namespace weir::files {

// The format's columns, and for a folder `_weir_file`.
Schema columns_of(Format& format, const Entry& entry);
// Returns how many rows it had, the bad ones included.
int64_t read_file(Format& format, const File& file, Schema columns, bool in_folder, const Output& out);

class FolderRead {
 public:
  FolderRead(const Selection& wanted, const Entry& entry, Format& format, const Context& context, Output out);

  // Of a folder that has a manifest, whose files count only as long as that lists them.
  void read_listed();
  void read_dropped();

 private:
  // Of the deliveries: those that are read for one commit, even if they have been loaded.
  struct Span {
    size_t start = 0;
    size_t end = 0;
  };

  Span span_of(const std::vector<Delivery>& deliveries) const;
  void survey(std::vector<Delivery>& deliveries);
  void begin(uint32_t flags);
  void read(const Delivery& delivery);
  void repeat(const Delivery& delivery);
  void remove_rows_of(const std::string& label) const;
  void remove_known_rows(const std::vector<Delivery>& deliveries);
  void advance(const File& file);

  const Selection& wanted_;
  const Entry& entry_;
  Format& format_;
  const Context& context_;
  Output out_;
  Ledger ledger_;
  Json checkpoint_;
  bool has_advanced_ = false;
  bool has_removed_rows_ = false;
  Schema columns_;
  std::vector<Rejection> bad_files_;
};

}  // namespace weir::files
