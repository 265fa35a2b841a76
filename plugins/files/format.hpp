// Reading a dataset's files, in two passes: first for the columns that fit them all, then for the rows.
#pragma once

#include <weir/rejection.hpp>

#include "plugins/common/files/records.hpp"
#include "plugins/files/listing.hpp"

namespace weir::files {

inline constexpr const char* file_column = "_weir_file";

class Format {
 public:
  Format() = default;
  Format(const Format&) = delete;
  Format& operator=(const Format&) = delete;
  virtual ~Format() = default;

  // Learns the file's columns. To describe it, a `sample` of its rows will do.
  virtual void survey(const File& file, bool sample) = 0;
  // Of the files surveyed; if there were none, of those before.
  virtual Schema columns() = 0;
  // What to carry on from in the next run.
  virtual Json knowledge() const = 0;
  // `columns` are some of those above.
  virtual void read(const File& file, const Schema& columns, const Output& out) = 0;
};

std::unique_ptr<Records> open_csv(const File& file, const Json& options);

// `entry` has a manifest, and outlives the result.
std::unique_ptr<Format> listed_format(const Entry& entry, const Json& knowledge, const Context& context);
std::unique_ptr<Format> text_format(const Json& options, const Json& knowledge, const Context& context);
std::unique_ptr<Format> parquet_format(const Json& knowledge, const Context& context);

}  // namespace weir::files
