// Keeps long values out of the scratch database, which needs room for thousands of rows at once, several
// times over. Each goes to a file, and a short stub takes its place. Equal values get equal stubs, and
// merging asks nothing else of them.
#pragma once

#include <weir/context.hpp>

#include <cstdio>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::apply {

class LongValues {
 public:
  explicit LongValues(Context context) : context_(std::move(context)) {}

  // Of the data columns outside the key.
  Batch put_aside(const Schema& columns, Batch batch);
  // In as many batches as the values need.
  void bring_back(const Schema& columns, const Batch& batch, const BatchVisitor& visit);
  void clear();
  bool empty() const { return offsets_.empty(); }

 private:
  std::string stub_for(std::string_view value);
  std::string value_of(std::string_view stub);
  Error failure() const;

  Context context_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  int64_t size_ = 0;
  std::map<RowHash, int64_t> offsets_;
};

}  // namespace weir::apply
