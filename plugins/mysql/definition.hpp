// A table's columns at its place in the log, kept up by the statements there. It tells which migrations have changed
// old rows, of which the log has nothing else.
#pragma once

#include <set>

#include "plugins/lib/binlog/statement.hpp"
#include "plugins/mysql/catalog.hpp"

namespace weir::mysql {

// Of one statement: each column's former name, in lower case, with its new one.
using Renames = std::map<std::string, std::string>;

struct DefinedColumn {
  std::string name;
  std::string type;          // As SqlType spells it, or "" if it is not known.
  std::string known_as;      // To the target, or "" if that has yet to hear of it.
  bool is_confirmed = true;  // The type is as the catalog spelt it.
};

class Definition {
 public:
  struct Outcome {
    std::string change;  // What has changed old rows, as a phrase that can follow "since", or "".
    bool keeps_keys = true;
    bool is_migration = true;  // Otherwise rows have come or gone.
    std::vector<Renames> renames{};
  };

  Definition() = default;
  explicit Definition(const TableFacts& table);

  const std::vector<DefinedColumn>& columns() const { return columns_; }
  const DefinedColumn* find(const std::string& name) const;
  bool has_names(const std::vector<std::string>& names) const;
  // Whether those include all of its own.
  bool is_within(const std::vector<std::string>& names) const;
  // Whether the target has a column of that name for another than this one.
  bool is_taken(const std::string& name, const DefinedColumn& column) const;

  // `own` is the table's name. The alteration concerns it, or a table that a migration tool has made for it.
  Outcome take(const Alteration& alteration, const TableName& own);
  // Where the log shows other columns than its statements have led to.
  void take_names(const std::vector<std::string>& names);
  // Where the log has been read up to the catalog. False if that shows a change which no statement did.
  bool confirm(const TableFacts& table);
  // The target now has each column, under the name that this gives for it.
  void note_known(const std::function<std::string(std::string)>& name_for);

  friend void to_json(Json& json, const Definition& definition);
  friend void from_json(const Json& json, Definition& definition);

 private:
  void alter_columns(const std::vector<ColumnChange>& changes, Outcome& outcome);
  void rename(const Renames& renames);
  void note_dropped(const DefinedColumn& column);

  std::vector<DefinedColumn> columns_;
  std::set<std::string> dropped_;  // The target still has them, with their last values. In lower case.
  std::vector<Renames> shadow_renames_;
};

}  // namespace weir::mysql
