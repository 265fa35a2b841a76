// A table as a backfill reads it.
#pragma once

#include "plugins/postgres/table_changes.hpp"

namespace weir::postgres {

class TableRanges final : public capture::BackfilledTable {
 public:
  TableRanges(Connection& connection, TableChanges& changes);

  std::optional<capture::BackfillProgress>& progress() override { return changes_.position().backfill; }
  const Selection& wanted() const override { return changes_.wanted(); }
  const Output& out() const override { return changes_.out(); }
  Schema columns() const override { return columns_; }
  std::vector<std::string> order() const override;
  bool may_have_missed_deletes() const override { return changes_.position().may_have_missed_deletes; }

  void hold(const std::function<void()>& read) override;
  capture::Key key_above(const capture::Key& after, int64_t rows) override;
  void read(const Schema& columns, const capture::KeyRange& range, const Output& out) override;
  void announce_changes() override { changes_.announce(); }

 private:
  std::string compared(const char* comparison, const capture::Key& key) const;

  Connection& connection_;
  TableChanges& changes_;
  const TableFacts& table_;
  Schema columns_;
  std::vector<std::string> order_;
  std::string key_ = join(order_, ", ", identifier);
};

}  // namespace weir::postgres
