// One Parquet file, read through Arrow a row group at a time.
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

  ParquetReader(const File& file, const Context& context);
  ~ParquetReader();

  const Schema& columns() const { return columns_; }
  // The same, after a look at the values of Spark's old timestamps: they have nanoseconds only if some need them,
  // which confines them to the years 1677 to 2262.
  Schema surveyed_columns() const;
  int groups() const;
  int64_t rows_in(int group) const;
  // Nothing is known unless the file stores the column as `type`.
  Statistics statistics(int group, size_t place, Type type) const;
  // The types of `wanted` are the file's, or wider.
  void read(int group, const Places& places, const Schema& wanted, const BatchVisitor& visit) const;

 private:
  struct Parts;
  bool has_finer_values(size_t place) const;

  std::unique_ptr<Parts> parts_;
  std::string name_;
  Schema columns_;
};

}  // namespace weir::files
