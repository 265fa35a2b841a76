#include "plugins/lib/columns/column_changes.hpp"

#include <doctest/doctest.h>

namespace weir {
namespace {

Column renamed_from(const char* former, Column column) {
  column.metadata[WEIR_META_RENAMED_FROM] = former;
  return column;
}

// What becomes of a table with the integers a and b.
std::string changes_for(const Schema& wanted, MatchBy match) {
  const Schema stored{{"a", Kind::int32}, {"b", Kind::int32}};
  return join(compare_columns(stored, wanted, match), ", ", [](const ColumnChange& change) {
    return (change.is_added() ? "new " : "") + (change.is_renamed() ? change.stored->name + " to " : "") +
           change.wanted.name + (change.is_retyped() ? " retyped" : "");
  });
}

TEST_CASE("Columns are kept, renamed, retyped and added") {
  const Schema wanted{{"a", Kind::int32}, renamed_from("b", {"c", Kind::int64}), {"d", Kind::text}};
  CHECK(changes_for(wanted, MatchBy::name) == "a, b to c retyped, new d");
  CHECK(changes_for(wanted, MatchBy::place) == "a, b to c retyped, new d");
}

TEST_CASE("A rename that is done already is not repeated") {
  CHECK(changes_for({{"a", Kind::int32}, renamed_from("z", {"b", Kind::int32})}, MatchBy::name) == "a, b");
}

TEST_CASE("By name, a column is found wherever it stands") {
  CHECK(changes_for({{"b", Kind::int32}, renamed_from("a", {"c", Kind::int32})}, MatchBy::name) ==
        "b, a to c");
}

TEST_CASE("A column that is renamed twice is found in its place, unless that one is still wanted") {
  const Column twice = renamed_from("z", {"c", Kind::int32});
  CHECK(changes_for({{"a", Kind::int32}, twice}, MatchBy::name) == "a, b to c");
  CHECK(changes_for({{"a", Kind::int32}, twice, {"b", Kind::int32}}, MatchBy::name) == "a, new c, b");
}

TEST_CASE("Without a former name, only its place makes a column a renamed one") {
  const Schema wanted{{"a", Kind::int32}, {"c", Kind::int32}};
  CHECK(changes_for(wanted, MatchBy::name) == "a, new c");
  CHECK(changes_for(wanted, MatchBy::place) == "a, b to c");
}

}  // namespace
}  // namespace weir
