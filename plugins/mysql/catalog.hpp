// What the server says of its tables.
#pragma once

#include "plugins/mysql/connection.hpp"

namespace weir::mysql {

struct Attribute {
  bool operator==(const Attribute&) const = default;

  Column column;
  SqlType type;
  std::string collation;
};

// When a table was made or last rebuilt. Each server has its own time for that.
struct Creation {
  bool is_renewed_in(const Creation& later) const {
    return !time.empty() && server == later.server && time != later.time;
  }

  std::string server;
  std::string time;
};

struct TableFacts {
  Schema columns() const;
  const Attribute& attribute(const std::string& column) const {
    return attributes[columns().index_of(column)];
  }

  TableName name;
  std::vector<Attribute> attributes;
  bool is_view = false;
  int64_t rows = 0;  // Both are estimates.
  int64_t bytes = 0;
  Creation creation;
  std::string obstacle;  // Why its changes cannot be read from the log, or "".
  std::string details;   // See WeirDataset.
};

struct ForeignKey {
  enum class Action : uint8_t { none, cascade, set_value };

  std::vector<std::string> columns;  // In lower case, like those of the parent.
  TableName parent;
  std::vector<std::string> parent_columns;
  Action on_delete = Action::none;
  Action on_update = Action::none;
};

class Catalog {
 public:
  explicit Catalog(Connection& connection) : connection_(connection) {}

  // Without the tables that a migration tool has made for itself.
  std::vector<Dataset> list();
  std::optional<TableFacts> find(const TableName& name);
  TableFacts table(const TableName& name);
  // Of each table in the database.
  std::map<std::string, Creation> creations(const std::string& database);
  // Inside a snapshot: keeps migrations off the table. False if it is no longer as given, or is newer than the snapshot.
  bool hold(const TableFacts& table);
  // `from` is what follows FROM.
  Schema columns_of(const std::string& from);
  // Nothing if the user may not see the table's definition. One that is not there has none.
  std::optional<std::vector<ForeignKey>> foreign_keys(const TableName& name);

 private:
  void read_indexes(TableFacts& table, Json& details);

  Connection& connection_;
};

}  // namespace weir::mysql
