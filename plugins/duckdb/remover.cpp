#include "plugins/duckdb/remover.hpp"

#include <format>
#include <utility>

#include "plugins/duckdb/details.hpp"

namespace weir::duckdb {

constexpr int64_t bytes_per_mark = 8;

Remover::Remover(File& file, duck::TableName table, size_t memory_bytes)
    : file_(file), table_(std::move(table)), memory_bytes_(memory_bytes) {}

bool Remover::fits(int64_t marks, int64_t joined_rows) const {
  constexpr int64_t bytes_per_joined_row = 32;
  return std::cmp_less_equal((marks * bytes_per_mark) + (joined_rows * bytes_per_joined_row),
                             memory_bytes_ / 8 * 7);
}

bool Remover::has_room_for(int64_t rows) { return fits(file_.count(table_.sql()), rows); }

size_t Remover::most_mark_bytes() {
  const int64_t rows = file_.count(table_.sql());
  return fits(rows, 0) ? static_cast<size_t>(rows * bytes_per_mark) : memory_bytes_ / 2;
}

bool Remover::can_remake() {
  return file_.count(
             std::format("(SELECT database_name, schema_name, table_name FROM duckdb_constraints() "
                         "UNION ALL SELECT database_name, schema_name, table_name FROM duckdb_indexes() "
                         "UNION ALL SELECT database_name, schema_name, table_name FROM duckdb_columns() "
                         "WHERE column_default IS NOT NULL) WHERE {}",
                         is_named(table_))) == 0;
}

void Remover::remake(const std::string& clauses) {
  Comments comments = comments_of(file_, table_);
  std::erase_if(comments, [](const auto& one) { return one.second.empty(); });
  file_.execute(std::format("CREATE OR REPLACE TABLE {0} AS SELECT stored.* FROM {0} AS stored {1}",
                            table_.sql(), clauses));
  set_comments(file_, table_, comments);
}

void Remover::remove_all() {
  if (has_room_for(0) || !can_remake()) {
    file_.execute("DELETE FROM " + table_.sql());
  } else {
    remake("LIMIT 0");
  }
}

// The marks of earlier deletes are loaded with the table, and so count too.
int64_t Remover::marks_after(const std::string& join) {
  constexpr int64_t rows_per_vector = duck::vector_rows;
  // A column named rowid hides DuckDB's own, which tells where the rows are.
  if (file_.count("duckdb_columns() WHERE lower(column_name) = 'rowid' AND " + is_named(table_)) > 0)
    return file_.count(table_.sql());
  return rows_per_vector *
         file_.count(std::format("(SELECT stored.rowid // {0} FROM {1} AS stored SEMI {2} UNION "
                                 "SELECT rowid // {0} FROM {1} GROUP BY 1 HAVING count(*) < {0})",
                                 rows_per_vector, table_.sql(), join));
}

int64_t Remover::remove(const std::string& given, int64_t rows, const Schema& columns) {
  // A DELETE would hold every column of a subquery.
  const std::string gone = std::format("(SELECT {} FROM {})", duck::name_list(columns), given);
  const std::string matches = duck::all_equal(columns, "stored", "gone");
  const std::string join = std::format("JOIN {} AS gone ON {}", gone, matches);
  // Marks that stay take only half the room, since making the table anew needs some later.
  if (has_room_for(rows) || !can_remake() || fits(2 * marks_after(join), rows)) {
    return file_.execute(
        std::format("DELETE FROM {} AS stored USING {} AS gone WHERE {}", table_.sql(), gone, matches));
  }
  const int64_t before = file_.count(table_.sql());
  remake("ANTI " + join);
  return before - file_.count(table_.sql());
}

}  // namespace weir::duckdb
