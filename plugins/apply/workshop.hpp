// What the parts of `apply` share.
#pragma once

#include <weir/component.hpp>

#include "plugins/apply/settings.hpp"
#include "plugins/common/duck.hpp"

namespace weir::apply {

class Workshop {
 public:
  explicit Workshop(const Setup& setup)
      : context(setup.context), settings(setup.settings), memory(setup.checkpoint), scratch(context) {}

  // The number that this run's rows get under `loads`.
  int64_t take_load_number();
  // In how many parts so many rows must go, for DuckDB to sort and join each in memory.
  int64_t passes_for(int64_t rows, size_t columns) const {
    const int64_t bytes_per_row = 400 + (40 * static_cast<int64_t>(columns));
    return 1 + (rows * bytes_per_row / context.own_memory_bytes());
  }
  // The distinct rows of a scratch query, for a scan to match; every row if they are too many to hold.
  std::optional<Match> match_for(const std::string& select, const Schema& columns);

  Context context;
  Settings settings;
  Memory memory;
  duck::Scratch scratch;

  bool has_only_new_keys = false;  // No row that comes has a stored one.

 private:
  bool took_load_ = settings.resumed && memory.load > 0;
};

}  // namespace weir::apply
