// Appends changes, with Replicate's three header columns, to a change table or to a main table that is a log.
#pragma once

#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"

namespace weir::apply {

class ChangeLog {
 public:
  ChangeLog(Workshop& shop, const Layout& layout) : shop_(shop), layout_(layout) {}

  // What `append` skips, of the changes that the table already holds.
  enum class Skip : uint8_t { nothing, same_sequence, same_sequence_or_values };

  // Gathers rows for `append`. `select` gives the layout's columns, `n`, `op`, `seq` and `time`.
  void add(const std::string& select);
  // Reads the table before it writes to it, and counts the rows written.
  int64_t append(Destination& table, Skip skip, const Output& out);
  // Ends the commit.
  void finish();

 private:
  std::string unheld(const Destination& table, Skip skip);

  Workshop& shop_;
  const Layout& layout_;
  bool has_rows_ = false;
  bool written_ = false;
};

}  // namespace weir::apply
