// Turns the rows of a read into a feed: the dataset's columns, then what the options say of each change.
#pragma once

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/scratch/expression.hpp"
#include "plugins/watermark/config.hpp"
#include "plugins/watermark/old_keys.hpp"

namespace weir::watermark {

class Shaper {
 public:
  // `sequence` is the column that orders changes, if any. A change table's columns say what the feed has,
  // even when `input` is the table itself, whose rows come before all changes.
  Shaper(const Config& config, duck::Scratch& scratch, const Schema& input, bool is_change_table,
         const std::string& sequence, bool with_operations);

  const Schema& schema() const { return output_; }
  Batch shape(const Batch& batch, const Output& out);
  // After the last batch: deletes the keys that updates have left behind.
  void finish(const Output& out);
  // Rows that have only their keys and the operation "K" or "D".
  Batch marked(std::string_view operation, const Schema& columns, const Batch& batch) const;

 private:
  void add_data_columns(const Config& config, bool is_change_table);
  // Rows that the expression fails on are rejected, and go into `skipped`.
  std::vector<bool> holds(Expression& expression, const Batch& batch, std::vector<bool>& skipped,
                          const Output& out);

  Schema input_;
  Schema output_;
  std::vector<size_t> data_;
  std::optional<size_t> sequence_;
  std::optional<size_t> time_;
  std::optional<Expression> soft_delete_;
  std::optional<Expression> before_image_;
  std::optional<OldKeys> old_keys_;
  std::map<const Expression*, std::map<RowHash, bool>> known_;  // By the hashes of their inputs.
};

}  // namespace weir::watermark
