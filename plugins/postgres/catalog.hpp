// What the server's catalog says of tables and their columns.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/types.hpp"

namespace weir::postgres {

inline uint32_t to_oid(const std::string& text) { return parse_number<uint32_t>(text).value_or(0); }

struct Attribute {
  Field field;  // With the primary key marked.
  int number = 0;
  uint32_t type = 0;
  bool generated = false;
  bool identifies = false;       // The log has its old value for each update and delete.
  bool has_old_default = false;  // Rows from before it was added have a value that was never written.
  std::string spelling;          // Of a printed or a generated one. See postgres_sql::spelling_of_type.
  std::set<std::string, std::less<>> labels;  // Of an enum.

  bool operator==(const Attribute& other) const {
    return field.column == other.field.column && number == other.number;
  }
};

struct Partition {
  uint32_t file = 0;
  int64_t link = 0;  // Changes when it is detached and attached again.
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
  uint32_t file = 0;     // Changes when it is truncated or rewritten.
  int last_number = 0;   // Of its columns, the dropped ones included.
  std::string versions;  // Changes when any column is altered.
  std::vector<Attribute> attributes;
  std::map<uint32_t, Partition> partitions;
  bool has_odd_partition = false;  // One that is not logged, or not identified by the key.
  bool has_whole_row_partition = false;

  std::vector<Field> fields() const;
};

class Catalog {
 public:
  explicit Catalog(Connection& connection) : connection_(connection) {}

  std::optional<TableFacts> find(const std::string& schema, const std::string& name);
  std::vector<Field> fields_of(const std::string& query);
  // Sees through domains. A type that is gone is text.
  Field field(const std::string& name, uint32_t type, int32_t modifier);

 private:
  void find_spellings(TableFacts& table);
  void find_partitions(TableFacts& table);

  Connection& connection_;
  std::map<std::pair<uint32_t, int32_t>, Field> types_;
};

// Reads the query's rows, which are the fields' values in their forms, into the writer.
void copy_out(Connection& connection, const std::vector<Field>& fields, const std::string& from,
              RowWriter& writer);

}  // namespace weir::postgres
