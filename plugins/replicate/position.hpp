// A table's checkpoint. Which files were read is in its ledger.
#pragma once

#include <weir/json.hpp>
#include <weir/schema.hpp>

namespace weir::replicate {

struct Load {
  int64_t number = 0;  // From 1.
  std::string first;   // The name of its first file.
  // When it began: by Replicate's clock, and by the store's. 0 if unknown, or if every change comes after it.
  int64_t started = 0;
  int64_t written = 0;

  // Whether something that Replicate wrote, at those times, came since.
  bool precedes(int64_t stated, int64_t stored) const {
    return started != 0 && stated != 0 ? stated >= started : stored >= written;
  }
};

// A before image waits for its update, which may be in the next file.
struct BeforeImage {
  std::string sequence;
  std::vector<std::optional<std::string>> key;
};

struct Position {
  explicit Position(const std::string& checkpoint);
  std::string to_checkpoint() const;

  std::string file;  // The last, by name.
  bool consumed = false;
  int64_t step = 0;  // Counts the checkpoints that have files to delete.
  Load load;
  Schema columns;
  int64_t table_version = 0;
  std::string source_table;
  std::string sequence;      // The highest so far.
  std::string truncated;     // The sequence of the last truncate.
  int64_t last_written = 0;  // Of the change files, by Replicate's clock.
  std::optional<BeforeImage> before;
};

}  // namespace weir::replicate
