// Tells whether the catalog still says of a read's tables what it said when the read began.
#pragma once

#include <map>

#include "plugins/postgres/position.hpp"

namespace weir::postgres {

class CatalogWatch {
 public:
  // Watches the active members. It must be made before the read looks them up.
  CatalogWatch(Connection& connection, std::string publication, const Read& read);

  bool has_changed(uint32_t table);
  // The tables that have.
  std::vector<uint32_t> changed();
  // The same, but it looks only now and then, and only if the read has lately got further.
  std::vector<uint32_t> sweep(Lsn reached);

 private:
  using Clock = std::chrono::steady_clock;
  // A text for each table that is there. It changes with anything that a read of the log depends on.
  std::map<uint32_t, std::string> revisions_of(const std::vector<uint32_t>& tables);

  Connection& connection_;
  std::string publication_;
  std::vector<uint32_t> tables_;
  std::map<uint32_t, std::string> revisions_;
  Lsn swept_to_ = 0;
  int sweeps_left_ = 0;
  Clock::time_point sweep_due_;
};

}  // namespace weir::postgres
