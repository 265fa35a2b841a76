// One Parquet file, read through Arrow a row group at a time.
#pragma once

#include "plugins/lib/formats/input.hpp"
#include "plugins/lib/formats/statistics.hpp"

namespace weir::files {

// Column metadata, as Arrow names it.
inline constexpr const char* field_id_mark = "PARQUET:field_id";

// Column metadata: it may not hold NULL.
inline constexpr const char* required_mark = "parquet.required";

class ParquetReader {
 public:
  // For each column wanted, its place among the file's; without one it is NULL.
  using Places = std::vector<std::optional<size_t>>;
  // Is told of each value that lost nanoseconds, before its batch is visited.
  using CutVisitor = std::function<void(size_t column, size_t row)>;

  ParquetReader(const File& file, const Context& context);
  ~ParquetReader();

  const Schema& columns() const { return columns_; }
  int groups() const;
  int64_t rows_in(int group) const;
  // Nothing is known unless the file stores the column as `type`.
  Statistics statistics(int group, size_t place, Type type) const;
  // The types of `wanted` are the file's, or wider.
  void read(int group, const Places& places, const Schema& wanted, const BatchVisitor& visit,
            const CutVisitor& on_cut = {}) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  std::string name_;
  Schema columns_;
};

}  // namespace weir::files
