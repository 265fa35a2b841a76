#include "plugins/trino/reading.hpp"

#include <weir/rejection.hpp>

#include "plugins/trino/types.hpp"

namespace weir::trino {

Schema columns_of(Cluster& cluster, const std::string& relation) {
  Schema columns;
  const Outcome outcome = cluster.run("SELECT * FROM " + relation + " LIMIT 0");
  for (const Json& column : outcome.columns) {
    const std::string native = column.at("type");
    columns.emplace_back(column.at("name"), type_of(native)).metadata[WEIR_META_NATIVE] = native;
  }
  return columns;
}

std::optional<Schema> find_columns(Cluster& cluster, const std::string& table) try {
  return columns_of(cluster, table);
} catch (const Error& error) {
  if (!is_missing_table(error)) throw;
  return std::nullopt;
}

std::vector<std::string> count_and_sum(Cluster& cluster, const std::string& from, const std::string& summed) {
  const std::string sum = summed.empty() ? "0" : "sum(CAST(" + identifier(summed) + " AS decimal(38, 0)))";
  return cluster.rows("SELECT count(*), " + sum + " FROM " + from).at(0);
}

void read_rows(Cluster& cluster, const Schema& columns, const std::string& from, const Output& out) {
  const std::string values = join(
      columns, ", ", [](const Column& column) { return text_of("t." + identifier(column.name), column); });
  RowWriter writer(columns, cluster.context(), out);
  cluster.run("SELECT " + values + " FROM " + from, [&](const Cells& cells) {
    if (cells.size() != columns.size())
      throw retry_error("a row from Trino does not have the columns asked for");
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i]) {
        writer[i].append_null();
        continue;
      }
      // Years past 9999 have a sign.
      writer.append(i, cells[i]->substr(cells[i]->starts_with('+') && columns[i].type.is_moment() ? 1 : 0));
    }
    if (writer.full()) writer.flush();
  });
  writer.flush();
}

}  // namespace weir::trino
