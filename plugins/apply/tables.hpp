// The tables of one dataset, and the columns that `apply` adds to each.
#pragma once

#include "plugins/apply/layout.hpp"

namespace weir::apply {

inline constexpr const char* change_sequence_column = "header__change_seq";
inline constexpr const char* change_operation_column = "header__change_oper";
inline constexpr const char* change_time_column = "header__timestamp";

// Those that the history has beside the data.
Aliases period_columns();

class Tables {
 public:
  // `flags` are those of the feed's first schema.
  Tables(DatasetContext& dataset, const Schema& feed, uint32_t flags);

  // Takes in each schema of the feed, the first included.
  void evolve(const Schema& feed, uint32_t flags, const Output& out);
  void prepare_changed(const Output& out);
  void after_commit();

  const Layout& layout() const { return *layout_; }
  // Whether the main table is a log of changes, with their headers.
  bool logs_in_main() const { return logs_in_main_; }
  // Whether this commit starts by clearing the main table.
  bool replaces() const { return replaces_; }
  bool marks_deletes() const { return marks_deletes_; }
  // Unless deletes are marked, it has no name, and so is NULL. A column of that name is then plain data.
  AliasedColumn delete_mark() const {
    return {{marks_deletes_ ? deleted_at_column : "", Kind::instant}, "deleted_at"};
  }
  // The columns of the main table, the history or the journal, as the steps' SQL names them.
  Aliases aliases_in(const TargetTable& table) const;
  // This source's, in the main table.
  int64_t live_rows() const;
  // Whether the target will run the steps' SQL on them in this commit. See WeirWork.
  bool can_be_worked_on() const;

  // Null where the settings do not call for one.
  std::unique_ptr<TargetTable> main;
  std::unique_ptr<TargetTable> history;
  std::unique_ptr<TargetTable> changes;
  // The changes of each key that decide how a late one is taken. Only a feed that may be out of order has it.
  std::unique_ptr<TargetTable> journal;

 private:
  Schema main_columns(uint32_t flags) const;
  // Whether a reload of a merged table compares with the stored rows, and does not replace them.
  bool reload_compares(const Schema& feed) const;
  // Whether the first turn in the reload of a shared table can leave the other rows. Only a reload gives a table
  // a new key or a new journal.
  bool can_keep_others_rows(const Schema& feed) const;
  void check_history(const Schema& feed) const;
  [[noreturn]] void refuse_key(const std::string& why) const;
  void check_key(const TargetTable& table) const;
  void take_new_key(const Output& out);

  DatasetContext& dataset_;
  std::set<std::string> own_;
  std::unique_ptr<Layout> layout_;
  bool logs_in_main_ = false;
  bool evolved_ = false;
  bool replaces_ = false;
  bool marks_deletes_ = false;
};

}  // namespace weir::apply
