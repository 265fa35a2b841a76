// What the server's catalog says of tables and their columns.
#pragma once

#include <set>

#include "plugins/lib/postgres_sql/session.hpp"
#include "plugins/lib/postgres_sql/types.hpp"

namespace weir::postgres_sql {

inline uint32_t to_oid(const std::string& text) { return parse_number<uint32_t>(text).value_or(0); }
inline int32_t to_int(const std::string& text) { return parse_number<int32_t>(text).value_or(0); }

struct Attribute {
  Field field;  // With the key marked.
  int number = 0;
  uint32_t type = 0;
  bool generated = false;
  bool identifies = false;       // The log has its old value for each update and delete.
  bool has_old_default = false;  // Rows from before it was added have a value that was never written.
  uint32_t collation = 0;
  // Only the reader of the log fills these in.
  std::string spelling;                       // Of a printed or a generated one. See spelling_of_type.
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
  bool has_heirs = false;  // A key does not cover the tables that inherit from its own.
  bool owned = false;
  bool readable = false;
  bool may_lock = false;
  bool hides_rows = false;
  bool has_primary_key = false;  // If not, the key is that of its replica identity, if it has one.
  bool key_is_deferrable = false;
  bool identified_by_whole_row = false;
  uint32_t file = 0;     // Changes when it is truncated or rewritten.
  int last_number = 0;   // Of its columns, the dropped ones included.
  std::string versions;  // Changes when any column is altered.
  std::vector<Attribute> attributes;
  // Only the reader of the log fills these in.
  std::map<uint32_t, Partition> partitions;
  bool has_odd_partition = false;  // One that is not logged, or not identified by the key.
  bool has_whole_row_partition = false;

  std::vector<Field> fields() const;
};

class Catalog {
 public:
  explicit Catalog(Session& session) : session_(session) {}

  Session& session() { return session_; }
  std::vector<Dataset> list();
  // Without a schema, it looks along the search path.
  std::optional<TableFacts> find_table(const std::string& schema, const std::string& name);
  // Sees through domains. A type that is gone is text.
  Field field(const std::string& name, uint32_t type, int32_t modifier);
  // They may have been altered.
  void forget_user_types();

 private:
  Field look_up(uint32_t type, int32_t modifier);

  Session& session_;
  std::map<std::pair<uint32_t, int32_t>, Field> types_;
};

}  // namespace weir::postgres_sql
