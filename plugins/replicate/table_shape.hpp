// A table's columns, from one file to the next.
#pragma once

#include "plugins/replicate/control.hpp"
#include "plugins/replicate/description.hpp"
#include "plugins/replicate/position.hpp"

namespace weir::replicate {

// Where things stand among the cells of one file's records.
struct FileShape {
  Schema columns;  // The table's own, under their newest names.
  std::vector<size_t> places;
  // The header columns that a change file has.
  std::optional<size_t> sequence;
  std::optional<size_t> letter;
  std::optional<size_t> operation;
  std::optional<size_t> time;
  std::optional<size_t> mask;
};

class TableShape {
 public:
  // `newest` is the description of the table's newest file, if there is one.
  TableShape(const Folders& folders, const Settings& settings, const Selection& table,
             const Position& position, const std::optional<Description>& newest);

  const TableNames& names() const { return names_; }
  const DdlHistory& history() const { return history_; }
  // Those of the last file that was read, with the renames since marked.
  const Schema& known_columns() const { return known_; }
  // A file without a key has that of `before`.
  FileShape of(const Description& description, bool has_changes, const Schema& before) const;

 private:
  const Settings& settings_;
  TableNames names_;
  DdlHistory history_;
  Schema known_;
};

}  // namespace weir::replicate
