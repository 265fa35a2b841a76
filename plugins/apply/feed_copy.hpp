// For `debug.keep_staging`: a table in the target that has the feed as `apply` got it.
#pragma once

#include "plugins/apply/target_table.hpp"
#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::apply {

class FeedCopy {
 public:
  explicit FeedCopy(DatasetContext& dataset) : dataset_(dataset) {}

  void set_schema(Schema feed, const Output& out) {
    feed.set_key({});
    const bool first = !table_;
    if (first) table_ = std::make_unique<TargetTable>(dataset_, staging_table, feed);
    table_->shape(feed, first && dataset_.settings.source.empty());
    table_->prepare_if_changed(out);
    if (first) table_->clear(out);
    if (!dataset_.settings.source.empty()) feed.emplace_back(source_column, Kind::text);
    conform_ = std::make_unique<Conformer>(dataset_.scratch, feed, table_->columns());
  }

  void add(Batch batch, const Output& out) {
    if (!dataset_.settings.source.empty())
      batch.columns.push_back(repeated(Kind::text, dataset_.settings.source, batch.rows));
    table_->write(out, WEIR_WRITE_APPEND, table_->columns(), (*conform_)(batch));
  }

  void after_commit() {
    if (table_) table_->after_commit();
  }

 private:
  DatasetContext& dataset_;
  std::unique_ptr<TargetTable> table_;
  std::unique_ptr<Conformer> conform_;
};

}  // namespace weir::apply
