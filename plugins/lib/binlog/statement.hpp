// What a statement that the log has as text does to tables. Only as much is parsed as that takes, and whatever is
// not understood counts as having changed the rows.
#pragma once

#include "plugins/lib/binlog/sql_type.hpp"

namespace weir::mysql {

struct ColumnChange {
  std::string name;      // "" for one that is added.
  std::string new_name;  // "" for one that is dropped.
  std::optional<SqlType> type{};
  bool may_set_values = false;  // Whatever its types are.
};

struct Alteration {
  enum class Kind : uint8_t {
    altered,
    truncated,
    replaced,  // Made, dropped or renamed.
    written,   // By a statement, and so without its rows.
    maybe_written,
  };

  // An empty table stands for all of the database, and an empty database for all of the server.
  bool concerns(const TableName& other) const {
    return table.table.empty() ? table.database.empty() || table.database == other.database : table == other;
  }

  Kind kind;
  TableName table;
  TableName other_name{};  // Before or after a rename.
  std::vector<ColumnChange> columns{};
  std::string upheaval{};   // What else has changed its rows, as a phrase that can follow "since".
  bool moves_rows = false;  // The upheaval does.
  bool may_drop_foreign_key = false;
};

struct Statement {
  enum class Kind : uint8_t {
    other,
    begin,
    commit,
    rollback,
    savepoint,
    rollback_to,
    xa_start,
    xa_end,
    xa_commit,
    xa_rollback,
  };

  // `database` is the session's. The text is UTF-8.
  static Statement parse(std::string_view text, const std::string& database, uint64_t sql_mode);

  Kind kind = Kind::other;
  std::string name{};  // Of the savepoint, or of the XA transaction.
  std::vector<Alteration> alterations{};
};

}  // namespace weir::mysql
