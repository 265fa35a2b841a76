// Arrow's statuses, as errors that name the file.
#pragma once

#include <arrow/result.h>
#include <weir/text.hpp>

namespace weir::files {

inline void check(const arrow::Status& status, const std::string& place) {
  if (!status.ok()) throw data_error("cannot read " + place + ": " + printable(status.message()));
}

template <class Value>
Value value_of(arrow::Result<Value> result, const std::string& place) {
  check(result.status(), place);
  return std::move(result).ValueUnsafe();
}

}  // namespace weir::files
