// `partition_by`: which folder, or Iceberg partition, a row belongs in.
#pragma once

#include <weir/options.hpp>
#include <weir/table.hpp>

namespace weir::files {

// Iceberg's transforms, which give the same values here.
struct PartitionField {
  std::string column;
  std::string transform;  // identity, year, month, day, hour, bucket, truncate or void
  int32_t width = 0;      // Of bucket and truncate.

  std::string name() const { return transform == "identity" ? column : column + "_" + transform; }
  // Throws if the transform does not suit the column.
  Type result_type(Type source) const;
  Array apply(const Array& values) const;
};

using Partitioning = std::vector<PartitionField>;

Option partition_option();
// By the table's options; nothing if they do not say.
std::optional<Partitioning> partitioning_of(const Table& table, const Schema& columns);
// Such as "region=eu/ordered_month=2030-03/", for one row of transformed values.
std::string partition_folder(const Partitioning& fields, const Batch& values);

}  // namespace weir::files
