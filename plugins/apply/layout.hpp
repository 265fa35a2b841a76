// The dataset's data columns, as its tables store them, and how they follow the feed's schema.
#pragma once

#include <set>

#include "plugins/apply/target_table.hpp"

namespace weir::apply {

// A column keeps its place for good, through renames too. In scratch SQL the one in place 3 is called c3.
class Layout {
 public:
  // Starts from the data columns of the tables that exist. `own` names the columns that `apply` adds.
  Layout(DatasetContext& dataset, const std::vector<const TargetTable*>& tables,
         const std::set<std::string>& own);

  // Takes in a schema, and reports how it changed. Under `replaces`, no stored value has to fit.
  void evolve(const Schema& feed, bool replaces, const Output& out);

  // With the feed's key.
  const Schema& columns() const { return columns_; }
  Schema without_key() const;
  std::string alias(const std::string& name) const { return "c" + std::to_string(columns_.index_of(name)); }
  Aliases aliases_where(const std::function<bool(const Column&)>& keep) const;
  Aliases aliases() const {
    return aliases_where([](const Column&) { return true; });
  }
  Aliases key_aliases() const;

  bool in_feed(const Column& column) const { return feed_.contains(column.name); }
  // Another dataset of a shared table writes it, so this one leaves it as it is.
  bool is_foreign(const Column& column) const {
    return dataset_.settings.shared && !in_feed(column) && !dropped_.contains(column.name);
  }
  // Whether a change in it is a change of the row. A dropped column's is not.
  bool is_live(const Column& column) const { return in_feed(column) || is_foreign(column); }

 private:
  void rename_columns(const Schema& feed, const Output& out);
  Type evolved_type(const Column& stored, const Column& fed, bool replaces) const;
  static void report(const Output& out, const std::string& column, const char* change,
                     const std::string& detail);

  DatasetContext& dataset_;
  Schema columns_;
  std::set<std::string> feed_;
  std::set<std::string> dropped_;
};

}  // namespace weir::apply
