// From Arrow's many types to the few that plugin.h permits.
#pragma once

#include <arrow/type_fwd.h>
#include <weir/batch.hpp>

namespace weir::files {

Type type_for(const arrow::DataType& type);
bool has_nanoseconds(const arrow::DataType& type);

// `to` is the type that `type_for` gave, or a wider one. The rows that lost nanoseconds go into `cut`.
Array convert(std::shared_ptr<arrow::Array> values, Type to, std::vector<size_t>& cut,
              const std::string& place);

}  // namespace weir::files
