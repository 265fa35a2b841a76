// Between Arrow's many types and the few that plugin.h permits.
#pragma once

#include <arrow/type_fwd.h>
#include <weir/batch.hpp>

namespace weir::files {

// The system's: Arrow's own allocator keeps some 80 MB more, and is no quicker here.
arrow::MemoryPool* memory_pool();

Type type_for(const arrow::DataType& type);
// What Arrow needs in order to write it with the right logical type. The types inside it take the next of `ids`, if
// there are any.
std::shared_ptr<arrow::DataType> parquet_type(Type type, std::span<const int> ids = {});
// `type` is their `parquet_type`.
std::shared_ptr<arrow::Array> for_parquet(const Array& values, const std::shared_ptr<arrow::DataType>& type);

// `to` is the type that `type_for` gave, or a wider one.
Array convert(std::shared_ptr<arrow::Array> values, Type to, const std::string& place);

}  // namespace weir::files
