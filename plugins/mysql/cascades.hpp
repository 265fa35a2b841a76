// InnoDB follows a foreign key's ON DELETE and ON UPDATE without a word in the log. This finds the changes of other
// tables that may have led to that.
#pragma once

#include <set>

#include "plugins/lib/binlog/row_images.hpp"
#include "plugins/mysql/catalog.hpp"

namespace weir::mysql {

// Of one table.
struct CascadeCauses {
  bool operator==(const CascadeCauses&) const = default;
  bool are_among(const TableMap& table, const LogEvent& rows) const;

  bool deletes = false;
  std::set<std::string> updated_columns;  // In lower case.
};

class Cascades {
 public:
  struct Found {
    std::map<TableName, CascadeCauses> causes;
    std::optional<TableName> hidden;  // One on the way whose own foreign keys the user may not see.
  };

  explicit Cascades(Catalog& catalog) : catalog_(catalog) {}

  Found into(const TableFacts& table);

 private:
  void climb(const TableName& child, const CascadeCauses& of_child, Found& found);

  Catalog& catalog_;
  std::map<TableName, std::optional<std::vector<ForeignKey>>> keys_;
};

}  // namespace weir::mysql
