// What the target's table can tell where the watermark's own state cannot.
#pragma once

#include "plugins/lib/scratch/duck.hpp"
#include "plugins/watermark/config.hpp"
#include "plugins/watermark/scale.hpp"

namespace weir::watermark {

// The greatest finite value that this source's rows have in the column, as text.
std::optional<std::string> greatest_stored(const Context& context, const std::string& source,
                                           const Column& stored);

// Holds rows back, and then lets through those that the table does not have, counted.
class UnstoredRows {
 public:
  // Rows are told apart by the `compared` columns. Only stored rows from `lower` on, or with no value, can
  // match.
  UnstoredRows(const Context& context, duck::Scratch& scratch, const std::string& source,
               const Schema& schema, const Schema& compared_as_stored, const Config& config,
               const std::optional<std::string>& lower);

  void add(const Batch& batch);
  void finish(const BatchVisitor& visit);

 private:
  duck::Scratch& scratch_;
  Schema schema_;
  Schema compared_;  // By the aliases of `schema_`.
  // Those that SQL cannot cast to their stored types, by their places. Each is spooled a second time, as `x` and its alias.
  std::map<size_t, Column> converted_;
  int32_t rounding_;
  std::optional<duck::Appender> rows_;
};

}  // namespace weir::watermark
