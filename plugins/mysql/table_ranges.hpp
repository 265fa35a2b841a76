// A table as a backfill reads it.
#pragma once

#include "plugins/mysql/right_of_way.hpp"
#include "plugins/mysql/table_changes.hpp"

namespace weir::mysql {

class TableRanges final : public capture::BackfilledTable {
 public:
  TableRanges(Server& server, TableChanges& changes);

  std::optional<capture::BackfillProgress>& progress() override { return changes_.position().backfill; }
  const Selection& wanted() const override { return changes_.wanted(); }
  const Output& out() const override { return changes_.out(); }
  Schema columns() const override { return changes_.layout().present_columns(); }
  std::vector<std::string> order() const override;
  bool may_have_missed_deletes() const override {
    return changes_.position().may_have_missed_deletes || !changes_.position().unlogged.empty();
  }

  void hold(const std::function<void()>& read) override;
  capture::Key key_above(const capture::Key& after, int64_t rows) override {
    return order_.key_above(after, rows);
  }
  void read(const Schema& columns, const capture::KeyRange& range, const Output& out) override;
  void announce_changes() override { changes_.announce(); }

 private:
  Server& server_;
  TableChanges& changes_;
  const TableFacts& table_;
  std::vector<Attribute> key_;
  KeyOrder order_;
  std::optional<RightOfWay> held_;
};

}  // namespace weir::mysql
