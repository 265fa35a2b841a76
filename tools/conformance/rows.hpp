// Rows as text forms, which can be compared whatever batches they came in.
#pragma once

#include <weir/builder.hpp>

#include "core/support/json.hpp"
#include "tools/conformance/verdict.hpp"

namespace weir::conformance {

// By column. NULLs are left out.
using Row = std::map<std::string, std::string>;
using Rows = std::vector<Row>;

Rows rows_of(const Schema& columns, const Batch& batch);
Batch batch_of(const Schema& columns, const Rows& rows);
// JSON Lines, of text forms or of JSON's own numbers and booleans.
Rows parse_rows(const std::string& lines, const Schema& columns);
// Only those columns.
Rows projected(Rows rows, const Schema& columns);

// In any order. `remedy` ends the failure's message.
void require_same(Rows found, Rows expected, const std::string& remedy);

// What the host leaves unchecked, since it reads no cell.
void require_valid(const Batch& batch);

}  // namespace weir::conformance
