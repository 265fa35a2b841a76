// A pipeline's state in a lake's table, which has the row "head" and the row "base". See commit_log.
#pragma once

#include <weir/builder.hpp>

namespace weir::head_table {

inline Schema columns() { return {{"part", Kind::text, 1}, {"id", Kind::text}, {"document", Kind::text}}; }

inline Batch row(const std::string& part, const std::string& id, const std::string& document) {
  BatchBuilder rows(columns());
  rows.append_row({part, id, document});
  return rows.finish();
}

}  // namespace weir::head_table
