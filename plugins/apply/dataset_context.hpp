// What all parts of `apply` share while it serves one dataset: the settings, the state and the scratch
// database.
#pragma once

#include <weir/component.hpp>

#include "plugins/apply/long_values.hpp"
#include "plugins/apply/settings.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir::apply {

class DatasetContext {
 public:
  explicit DatasetContext(const Setup& setup)
      : context(setup.context), settings(setup.settings), state(setup.checkpoint), scratch(context) {}

  // The number that this run's rows get under `loads`.
  int64_t take_load_number();
  // In how many partitions so many rows must go, for DuckDB to sort and join each in memory.
  int64_t partitions_for(int64_t rows, size_t columns, int64_t text_bytes_per_row = 0) const {
    const int64_t bytes_per_row = 400 + (40 * static_cast<int64_t>(columns)) + (6 * text_bytes_per_row);
    return 1 + (rows * bytes_per_row / context.own_memory_bytes());
  }
  // Rows must enter the scratch database through `for_scratch` and leave through `query`. See LongValues.
  Batch for_scratch(const Schema& columns, const Batch& batch);
  void query(const std::string& select, const Schema& columns, const BatchVisitor& visit);
  // The mean, of the rows that have entered it.
  int64_t text_bytes_per_row() const { return text_bytes_ / std::max<int64_t>(1, rows_); }
  bool has_long_values() const { return !long_values_.empty(); }
  void after_commit();
  // False if the host cannot make one, or is making it.
  bool ask_for_backfill(std::string reason);
  // The distinct rows of a scratch query, for a scan to match; every row if they are too many to hold.
  std::optional<Match> match_for(const std::string& select, const Schema& columns);

  Context context;
  Settings settings;
  State state;
  duck::Scratch scratch;

  std::string backfill;            // Why one is needed.
  bool has_only_new_keys = false;  // No row that comes has a stored one.

 private:
  LongValues long_values_{context};
  int64_t rows_ = 0;
  int64_t text_bytes_ = 0;
  bool took_load_ = settings.resumed && state.load > 0;
};

}  // namespace weir::apply
