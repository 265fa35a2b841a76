// What the server's catalog says of tables and their columns.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/types.hpp"

namespace weir::postgres {

struct Attribute {
  Field field;  // With the primary key marked.
  int number = 0;
  bool generated = false;
  bool identifies = false;  // The log has its old value for each update and delete.

  bool operator==(const Attribute& other) const {
    return field.column == other.field.column && number == other.number;
  }
};

struct Partition {
  uint32_t file = 0;
  bool began_empty = false;  // It was made as a partition, and has its first file.
};

struct TableFacts {
  uint32_t oid = 0;
  std::string sql_name;
  char kind = 0;
  bool logged = false;
  bool has_heirs = false;
  bool owned = false;
  bool readable = false;
  bool hides_rows = false;
  bool key_is_deferrable = false;
  bool identified_by_whole_row = false;
  std::vector<Attribute> attributes;
  std::map<uint32_t, Partition> partitions;
  bool has_odd_partition = false;  // One that is not logged, or not identified by the key.
  bool has_whole_row_partition = false;

  std::vector<Field> fields() const;
};

class Catalog {
 public:
  explicit Catalog(Connection& connection) : connection_(connection) {}

  std::vector<Dataset> list();
  std::optional<TableFacts> find(const std::string& schema, const std::string& name);
  std::vector<Field> fields_of(const std::string& query);
  // Sees through domains. A type that is gone is text.
  Field field(const std::string& name, uint32_t type, int32_t modifier);

 private:
  void find_partitions(TableFacts& table);

  Connection& connection_;
  std::map<std::pair<uint32_t, int32_t>, Field> types_;
};

// Reads the query's rows, which are the fields' values in their forms, into the writer.
void copy_out(Connection& connection, const std::vector<Field>& fields, const std::string& from,
              RowWriter& writer);

}  // namespace weir::postgres
