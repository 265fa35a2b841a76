// What only the native reader asks of the catalog, and a query's rows.
#pragma once

#include "plugins/lib/postgres_sql/catalog.hpp"
#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/copy_format.hpp"

namespace weir::postgres {

using postgres_sql::Attribute, postgres_sql::Partition, postgres_sql::TableFacts, postgres_sql::to_int,
    postgres_sql::to_oid;

class Catalog : public postgres_sql::Catalog {
 public:
  explicit Catalog(Connection& connection) : postgres_sql::Catalog(connection), connection_(connection) {}

  // As `find_table`, with the spellings and the partitions.
  std::optional<TableFacts> find(const std::string& schema, const std::string& name);
  // The same, but it throws if there is none.
  TableFacts table_of(const Selection& wanted);
  std::vector<Field> fields_of(const std::string& query);

 private:
  void find_spellings(TableFacts& table);
  void find_partitions(TableFacts& table);

  Connection& connection_;
};

// A text that changes with all that decides whether, and by which key, the table's changes can be read.
std::string shape_of(const TableFacts& table);

// Reads the query's rows, which are the fields' values in their forms, into the writer.
void copy_out(Connection& connection, const std::vector<Field>& fields, const std::string& from,
              RowWriter& writer);

}  // namespace weir::postgres
