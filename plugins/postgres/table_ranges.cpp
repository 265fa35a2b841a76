#include "plugins/postgres/table_ranges.hpp"

#include <format>

#include "plugins/lib/postgres_sql/snapshot.hpp"

namespace weir::postgres {
namespace {

// A change that leaves out large values must show whether its row has moved to another range. So the ranges are those of
// the dataset's key, unless the log has whole rows. `key` is the manifest's, if it names one.
std::vector<std::string> order_for(Connection& connection, const TableFacts& table,
                                   const std::vector<std::string>& key) {
  const Schema columns = columns_of(table.fields());
  std::vector<std::string> order = columns.key().names();
  // A transform may make the key of any column, and the read of the keys would lack that.
  if (!columns.has_all(key)) return {};
  if (!key.empty() && key != order && !table.identified_by_whole_row) {
    if (std::ranges::count_if(table.attributes, &Attribute::identifies) > 1) return {};
    order = key;
  }
  // The operators of a user's own type may be anywhere, or missing.
  const auto is_odd = [&](const Attribute& one) {
    return std::ranges::count(order, one.field.column.name) > 0 && one.field.form == Form::printed &&
           one.type >= postgres_sql::first_user_oid &&
           connection.value("SELECT typtype FROM pg_type WHERE oid = $1", {std::to_string(one.type)}) != "e";
  };
  return std::ranges::any_of(table.attributes, is_odd) ? std::vector<std::string>() : order;
}

}  // namespace

TableRanges::TableRanges(Connection& connection, TableChanges& changes)
    : connection_(connection),
      changes_(changes),
      table_(changes.table()),
      columns_(columns_of(table_.fields()).where([&](const Column& one) { return changes.is_wanted(one); })),
      order_(order_for(connection, table_, changes.wanted().key)) {
  if (const auto& key = changes.wanted().key; !key.empty() && columns_.has_all(key)) columns_.set_key(key);
}

std::vector<std::string> TableRanges::order() const {
  std::vector<std::string> order;
  for (const std::string& name : order_) {
    const Attribute& column = table_.attributes[columns_of(table_.fields()).index_of(name)];
    order.push_back(std::format("{} {}", name, column.collation));
  }
  return order;
}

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
