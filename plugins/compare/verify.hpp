// Stands after `apply`, which has loaded the dataset as if for the first time, and compares what that would
// write with what the table holds. Its checkpoint is the report.
#pragma once

#include <weir/stage.hpp>

#include <set>

#include "plugins/compare/differences.hpp"
#include "plugins/compare/stored_hashes.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::compare {

class Verify : public Transform {
 public:
  static About about();
  explicit Verify(const Setup& setup);
  void cancel() noexcept override { scratch_.cancel(); }

 private:
  void on_other(const Event& event, const Output& out) override;
  void on_rejected(const Rejection& rejection, const Output& out) override;
  void on_checkpoint(Event& event, const Output& out) override;

  void start(Schema written);
  void add_expected(const Schema& written, const Batch& batch);
  void add_unmatched_stored_rows();
  // Gives the rows that have no equal whose `paired_` can be turned to `to`.
  Batch turn_pairs(const Batch& rows, bool to);
  // Counts all rows, and visits those that the source can still give.
  int64_t scan_stored(const BatchVisitor& visit);

  Context context_;
  duck::Scratch scratch_;
  Json settings_;
  std::string source_;
  std::vector<std::string> ignored_;
  size_t most_examples_;

  // See WEIR_SNAPSHOT_STORED.
  std::string scope_column_;
  std::set<std::string, std::less<>> kept_scopes_;

  Schema stored_;
  Schema compared_;  // In types that hold the values of both sides.
  Schema written_;
  std::unique_ptr<Conformer> conform_;
  std::optional<Differences> differences_;
  std::vector<std::string> early_rejects_;
  // It only spares work: rows that it does not pair are compared in full.
  std::unique_ptr<StoredHashes> hashes_;
  std::vector<bool> paired_;  // By number.
  int64_t pairs_ = 0;
  int64_t expected_rows_ = 0;
  int64_t misfits_ = 0;
  int64_t stored_rows_ = 0;
  bool reported_ = false;
};

}  // namespace weir::compare
