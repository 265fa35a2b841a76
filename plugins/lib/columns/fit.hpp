// Finds the values that a target's column cannot hold. See WEIR_META_LIMITS.
#pragma once

#include <weir/builder.hpp>
#include <weir/json.hpp>

namespace weir {

using MisfitVisitor = std::function<void(size_t row, const std::string& reason)>;

// `stored` is the column as the target describes or maps it.
void find_misfits(const Column& stored, const Array& values, const MisfitVisitor& visit);

// For a target, whose rows need not have come through `apply`: throws for the first.
void require_fit(const Schema& stored, const Schema& columns, const Batch& batch);

}  // namespace weir
