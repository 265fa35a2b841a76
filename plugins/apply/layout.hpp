// The dataset's data columns, as its tables store them, and how they follow the feed's schema.
#pragma once

#include <set>

#include "plugins/apply/destination.hpp"

namespace weir::apply {

// A column keeps its place for good, through renames too. In scratch SQL the one in place 3 is called c3.
class Layout {
 public:
  // Starts from the data columns of the tables that exist. `own` names the columns that `apply` adds.
  Layout(Workshop& shop, const std::vector<const Destination*>& tables, const std::set<std::string>& own);

  // Takes in a schema, and reports how it changed. Under `replaces`, no stored value has to fit.
  void evolve(const Schema& feed, bool replaces, const Output& out);

  // With the feed's key.
  const Schema& columns() const { return columns_; }
  Schema without_key() const;
  std::string alias(const std::string& name) const { return "c" + std::to_string(columns_.index_of(name)); }
  const std::string& name_of(const std::string& alias) const {
    return columns_[std::stoul(alias.substr(1))].name;
  }
  // For Destination::write_from: the columns of the scratch relation `table`.
  ValueOf values_in(const std::string& table, std::map<std::string, std::string> others = {}) const;
  // For Destination::load.
  std::vector<std::pair<Column, std::string>> with_aliases(const Schema& some) const;

  // These are named by their aliases.
  Schema all() const { return weir::numbered(columns_); }
  Schema key() const { return all().key(); }
  Schema aliased(const std::function<bool(const Column&)>& keep) const;

  bool in_feed(const Column& column) const { return feed_.contains(column.name); }
  // Another dataset of a shared table writes it, so this one leaves it as it is.
  bool is_foreign(const Column& column) const {
    return shop_.settings.shared && !in_feed(column) && !dropped_.contains(column.name);
  }
  // Whether a change in it is a change of the row. A dropped column's is not.
  bool is_live(const Column& column) const { return in_feed(column) || is_foreign(column); }

 private:
  void rename_columns(const Schema& feed, const Output& out);
  Type evolved_type(const Column& stored, const Column& fed, bool replaces) const;
  static void report(const Output& out, const std::string& column, const char* change,
                     const std::string& detail);

  Workshop& shop_;
  Schema columns_;
  std::set<std::string> feed_;
  std::set<std::string> dropped_;
};

// `a.c1 IS DISTINCT FROM b.c1 OR ...`, over the columns outside the key.
std::string any_differs(const Schema& columns, const std::string& left, const std::string& right);

}  // namespace weir::apply
