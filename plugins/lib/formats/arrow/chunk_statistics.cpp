#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "plugins/lib/formats/arrow/parts.hpp"

namespace weir::files {

Statistics statistics_of(const parquet::ColumnChunkMetaData& chunk, Type type) {
  Statistics result{.bytes = chunk.total_compressed_size()};
  const auto stored = chunk.statistics();
  if (stored && stored->HasNullCount()) result.nulls = stored->null_count();
  if (!stored || !stored->HasMinMax() || type.kind == Kind::wide_decimal) return result;
  const bool as_bytes =
      chunk.type() == parquet::Type::BYTE_ARRAY || chunk.type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  const auto decoded = [&](const std::string& bytes) -> Bound {
    if (!as_bytes) return from_little_endian(bytes, type.is_float());
    return type.is_bytes() ? Bound(bytes) : Bound(from_big_endian(bytes));
  };
  result.lower = decoded(stored->EncodeMin());
  result.upper = decoded(stored->EncodeMax());
  return result;
}

}  // namespace weir::files
