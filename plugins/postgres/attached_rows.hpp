// The rows of partitions that are new since the last read. The log lacks those that a table had before it was
// attached, and the catalog does not say for certain whether a partition was attached or made in its place.
// So each row must be found in the log.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

class AttachedRows {
 public:
  // It must be made before the read's end is fixed. `key` has the columns of the key, in their order.
  AttachedRows(Connection& connection, const TableFacts& table, const std::vector<uint32_t>& partitions,
               const std::vector<std::string>& key, int64_t most_bytes);

  // The log has brought a whole row, or has taken it away again.
  void note(const std::vector<std::string_view>& key, bool is_brought);
  bool are_all_noted() const { return !too_many_ && std::ranges::count(noted_, false) == 0; }

 private:
  std::vector<uint64_t> hashes_;  // In order.
  std::vector<bool> noted_;
  bool too_many_ = false;
};

}  // namespace weir::postgres
