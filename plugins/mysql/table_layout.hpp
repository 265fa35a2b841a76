// Which columns a table's feed has at each place in the log, and what they are called.
#pragma once

#include "plugins/lib/binlog/row_feed.hpp"
#include "plugins/mysql/server.hpp"

namespace weir::mysql {

class TableLayout {
 public:
  // `table` is as it is now. The position gives up if the feed cannot go on.
  TableLayout(Server& server, const Selection& wanted, Position& position, TableFacts table);

  const TableFacts& table() const { return table_; }
  ComingRenames& coming_renames() { return coming_; }
  // Those that are wanted, with the dataset's key.
  Schema present_columns() const;
  // The columns of the log's rows. MariaDB adds some of its own.
  std::vector<std::string> names_in(const TableMap& map) const;

  void set_logged(const TableMap& map, RowFeed& feed);
  // For a truncate that comes before any rows.
  void set_defined(RowFeed& feed);
  // The log tells of a table's new columns only with its next change.
  void set_present(RowFeed& feed);

 private:
  bool is_wanted(const Column& column) const;
  bool is_internal(const LoggedColumn& column) const;
  // Gives it the name that it has now.
  void admit(Column& column);
  void set(Schema columns, std::vector<RowFeed::Source> sources, RowFeed& feed);

  Server& server_;
  const Selection& wanted_;
  Position& position_;
  TableFacts table_;
  Schema present_ = table_.columns();
  std::vector<std::string> key_ = wanted_.key.empty() ? present_.key().names() : wanted_.key;
  Definition first_definition_ = position_.definition;
  ComingRenames coming_;
  std::map<std::string, Type> types_;  // That the feed has had, by the columns' present names.
  std::map<std::string, std::string> former_names_;
};

}  // namespace weir::mysql
