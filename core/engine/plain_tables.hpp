// The target's tables, as a stage sees them that does not declare WEIR_EXTENDED_TYPES.
#pragma once

#include "core/loader/services.hpp"

namespace weir::core {

class PlainTables : public TableReader {
 public:
  explicit PlainTables(TableReader& tables) : tables_(tables) {}

  std::optional<Schema> describe(const std::string& role, const Schema& expected) override;
  Schema map_types(const Schema& columns) override { return tables_.map_types(columns); }
  void scan(const std::string& role, const Schema& columns, std::optional<Match> match,
            const BatchVisitor& visit) override;
  RowCount count(const std::string& role, const Json& where, const std::string& summed) override {
    return tables_.count(role, where, summed);
  }
  bool can_work(const std::string& role) override { return tables_.can_work(role); }
  void work(const std::string& role, WorkStep step, const BatchVisitor& visit) override {
    tables_.work(role, std::move(step), visit);
  }

 private:
  TableReader& tables_;
};

}  // namespace weir::core
