// How much memory a DuckDB database may take. It starts with its share of the limit, and gets more where the
// alternative is to fail. What it is found to need holds for the rest of the process, and so for a retry.
#pragma once

#include <weir/context.hpp>

namespace weir::duck {

// DuckDB works on so many rows at a time.
inline constexpr size_t vector_rows = 2048;

Error out_of_memory(const std::string& message);
bool lacks_memory(const Error& error);

class Room {
 public:
  Room(std::string path, const Context& context);

  int64_t bytes() const;
  // DuckDB cannot spill a vector of rows, or the block that it fills for each column. True if those of such a
  // table have raised the allowance.
  bool fit(size_t columns, size_t rows, size_t table_bytes);
  // After a statement has run out of memory. False if it has grown enough times.
  bool grow();
  // For a write that has failed without a word.
  Error what_ran_out() const;

 private:
  std::string path_;
  std::string temporary_folder_;
  int64_t share_;
};

}  // namespace weir::duck
