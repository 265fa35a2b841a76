// One Parquet file, read a row group at a time.
#pragma once

#include "plugins/lib/formats/input.hpp"
#include "plugins/lib/formats/statistics.hpp"

namespace weir::files {

// Column metadata, as Arrow names it.
inline constexpr const char* field_id_mark = "PARQUET:field_id";
// Column metadata: a JSON list of the ids of the fields inside it, each before those that it holds.
inline constexpr const char* inner_ids_mark = "parquet.inner_ids";

// Column metadata: it may not hold NULL.
inline constexpr const char* required_mark = "parquet.required";

class ParquetReader {
 public:
  // For each column wanted, its place among the file's; without one it is NULL.
  using Places = std::vector<std::optional<size_t>>;

  virtual ~ParquetReader() = default;

  virtual const Schema& columns() const = 0;
  // The same, after a look at the values of Spark's old timestamps: they have nanoseconds only if some need them,
  // which confines them to the years 1677 to 2262.
  virtual Schema surveyed_columns() const = 0;
  virtual int groups() const = 0;
  virtual int64_t rows_in(int group) const = 0;
  // Nothing is known unless the file stores the column as `type`.
  virtual Statistics statistics(int group, size_t place, Type type) const = 0;
  // The types of `wanted` are the file's, or wider.
  virtual void read(int group, const Places& places, const Schema& wanted,
                    const BatchVisitor& visit) const = 0;
};

std::unique_ptr<ParquetReader> open_parquet(const File& file, const Context& context);

}  // namespace weir::files
