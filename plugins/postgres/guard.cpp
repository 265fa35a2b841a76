#include "plugins/postgres/guard.hpp"

namespace weir::postgres {
namespace {

constexpr std::string_view script =
#include "guard.sql.inc"
    ;

// The body of weir_guard.breaks_writes, as a query, which needs no guard in the database.
std::string rule() {
  constexpr std::string_view quote = "$rule$";
  const size_t start = script.find(quote) + quote.size();
  return std::string(script.substr(start, script.find(quote, start) - start));
}

}  // namespace

bool Guard::breaks_writes(const TableFacts& table) {
  return connection_.value(rule(), {std::to_string(table.oid)}) == "t";
}

bool Guard::is_superuser() { return connection_.value("SHOW is_superuser") == "on"; }

// A trigger that was disabled stays so.
bool Guard::may_install() {
  return is_superuser() && connection_.value("SELECT to_regnamespace('weir_guard')").empty();
}

bool Guard::can_watch() {
  return !connection_.rows("SELECT FROM pg_event_trigger WHERE evtname = 'weir_guard' AND evtenabled = 'A'")
              .empty() ||
         may_install();
}

void Guard::install() {
  if (may_install()) connection_.execute(std::string(script));
}

void Guard::remove_if_unused() {
  const Rows users = connection_.rows(
      "SELECT FROM pg_publication WHERE obj_description(oid, 'pg_publication') = $1", {own_mark});
  if (users.empty() && is_superuser()) connection_.execute("DROP SCHEMA IF EXISTS weir_guard CASCADE");
}

}  // namespace weir::postgres
