#include "plugins/postgres/table_ranges.hpp"

#include <format>

#include "plugins/lib/postgres_sql/snapshot.hpp"

namespace weir::postgres {

bool TableRanges::suits(const TableFacts& table, const std::vector<std::string>& key) {
  const auto own = columns_of(table.fields()).key().names();
  // The operators of a user's own type may be anywhere, or missing.
  const auto is_odd_key = [](const Attribute& one) {
    return one.field.column.key > 0 && one.field.form == Form::printed &&
           one.type >= postgres_sql::first_user_oid;
  };
  return !own.empty() && (key.empty() || key == own) && std::ranges::none_of(table.attributes, is_odd_key);
}

TableRanges::TableRanges(Connection& connection, TableChanges& changes)
    : connection_(connection),
      changes_(changes),
      table_(changes.table()),
      columns_(columns_of(table_.fields()).where([&](const Column& one) { return changes.is_wanted(one); })),
      key_(join(columns_.key().names(), ", ", identifier)) {}

void TableRanges::hold(const std::function<void()>& read) {
  connection_.execute("SAVEPOINT weir; LOCK " + table_.sql_name + " IN ACCESS SHARE MODE");
  const auto name_of = [](const Attribute& known) { return known.field.column.name; };
  if (postgres_sql::was_rewritten(connection_, table_.sql_name, table_.oid) ||
      !std::ranges::equal(connection_.describe("TABLE " + table_.sql_name), table_.attributes, {},
                          &ResultColumn::name, name_of))
    throw capture::TableAltered();
  read();
  // It lets go of the lock. With two locks, it could bring a migration into a deadlock.
  connection_.execute("ROLLBACK TO weir; RELEASE weir");
}

std::string TableRanges::compared(const char* comparison, const capture::Key& key) const {
  return key.empty() ? "true" : std::format("({}) {} ({})", key_, comparison, join(key, ", ", literal));
}

capture::Key TableRanges::key_above(const capture::Key& after, int64_t rows) {
  const Rows found =
      connection_.rows(std::format("SELECT {0} FROM {1} WHERE {2} ORDER BY {0} OFFSET {3} LIMIT 1", key_,
                                   table_.sql_name, compared(">", after), rows - 1));
  return found.empty() ? capture::Key() : found.front();
}

void TableRanges::read(const Schema& columns, const capture::KeyRange& range, const Output& out) {
  const std::vector<Field> all = table_.fields();
  std::vector<Field> fields;
  for (const Column& column : columns) fields.push_back(all[columns_of(all).index_of(column.name)]);
  RowWriter writer(columns, connection_.context(), out);
  const auto copy = [&](const std::string& condition) {
    copy_out(connection_, fields, table_.sql_name + " WHERE " + condition, writer);
  };
  copy(compared(">", range.after) + " AND " + compared("<=", range.last));
  if (!range.also.empty())
    copy(join(range.also, " OR ", [&](const capture::Key& key) { return compared("=", key); }));
}

}  // namespace weir::postgres
