#include "plugins/mysql/table_ranges.hpp"

#include "plugins/mysql/result_rows.hpp"

namespace weir::mysql {
namespace {

// The log has whole rows, so the table's own key serves, whatever the dataset's is.
std::vector<Attribute> range_key(const TableFacts& table, const Selection& wanted) {
  const Schema columns = table.columns();
  std::vector<Attribute> key;
  for (const Column& part : columns.key()) key.push_back(table.attribute(part.name));
  // A transform may make the key of any column, and the read of the keys would lack that.
  if (!columns.has_all(wanted.key) || !std::ranges::all_of(key, KeyOrder::suits)) return {};
  return key;
}

}  // namespace

TableRanges::TableRanges(Server& server, TableChanges& changes)
    : server_(server),
      changes_(changes),
      table_(changes.layout().table()),
      key_(range_key(table_, changes.wanted())),
      order_(server.connection, table_, key_) {}

std::vector<std::string> TableRanges::order() const {
  std::vector<std::string> order;
  for (const Attribute& part : key_) order.push_back(part.column.name + " " + part.collation);
  return order;
}

void TableRanges::hold(const std::function<void()>& read) {
  Connection& connection = server_.connection;
  connection.rows("SAVEPOINT weir");
  if (!server_.catalog.hold(table_)) throw capture::TableAltered();
  held_.emplace(std::vector{&connection}, table_.name);
  read();
  held_.reset();
  // It lets go of the table, for which a migration may be waiting.
  connection.rows("ROLLBACK TO weir");
}

void TableRanges::read(const Schema& columns, const capture::KeyRange& range, const Output& out) {
  // The keys are read without a hold.
  std::optional<RightOfWay> guard;
  if (!held_) guard.emplace(std::vector{&server_.connection}, table_.name);
  select_rows(server_.connection, columns,
              table_.name.sql() + " WHERE " + order_.between(range.after, range.last), changes_.zero_dates(),
              out);
}

}  // namespace weir::mysql
