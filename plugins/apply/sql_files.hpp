// Turns the files in sql/ into DuckDB's statements. A file is SQL, with these additions:
//
//   -- name: upserts          starts the section that is called "FILE/upserts"
//   {now}                     a variable: SQL text, or a flag as true or false. commit.cpp lists them
//   {key}                     a list of columns: c0, c1. If it is empty, the comma after it goes too
//   {key: s.@}                the pattern for each column: s.c0, s.c1
//   {all key: a.@ = b.@}      the same, joined with AND. {any ...} joins with OR
//   @name                     in a pattern: the column's own name, as a literal
//   @differs(a, b)            in a pattern: whether a and b have different values in the column
//   {version_start: time}     a function of some SQL
//   SQL  -- #if a, not b      keeps the line only if that holds. A list holds if it has a column
//   -- #if a, #else, #end     the same for several lines, each on a line of its own
//
// In a file's example, c0 is the key, c1 is called "name", the run's time is 12:00, and "-" is NULL.
#pragma once

#include <map>
#include <variant>
#include <weir/schema.hpp>

namespace weir::apply {

struct AliasedColumn {
  Column column;
  std::string alias;  // Its name in the scratch database.
};
using Aliases = std::vector<AliasedColumn>;

using SqlFunction = std::function<std::string(const std::string&)>;
using Variables = std::map<std::string, std::variant<bool, std::string, Aliases, SqlFunction>, std::less<>>;

// The variables that choose one of several partitions of the keys.
inline Variables one_partition(int64_t number, int64_t of) {
  return {{"partition", std::to_string(number)}, {"partitions", std::to_string(of)}};
}

// By their names, without ".sql".
const std::map<std::string_view, std::string_view>& sql_files();

// The statements of one section of a file's text; "" is what precedes the first name. `own` overrides
// `common`.
std::vector<std::string> render(std::string_view text, std::string_view section, const Variables& common,
                                const Variables& own = {});

}  // namespace weir::apply
