// Keeps a publication from making the source's own writes fail. guard.sql has the rule, and the trigger.
#pragma once

#include "plugins/postgres/catalog.hpp"

namespace weir::postgres {

// The comment on a publication that Weir made. guard.sql looks for it too.
inline constexpr const char* own_mark = "Made by Weir, and removed by 'weir drop'";

class Guard {
 public:
  explicit Guard(Connection& connection) : connection_(connection) {}

  // Whether updates and deletes would fail while the table is published, now or after an upgrade.
  bool breaks_writes(const TableFacts& table);
  // Whether the trigger is at work, or `install` would put it there.
  bool can_watch();
  // These do nothing for a role that is no superuser.
  void install();
  void remove_if_unused();

 private:
  bool is_superuser();
  bool may_install();

  Connection& connection_;
};

}  // namespace weir::postgres
