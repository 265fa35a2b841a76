// The tables in which Weir records its own work. They are shared by the pipelines of a target.
#pragma once

#include <weir/builder.hpp>

#include "core/plan/session.hpp"

namespace weir::core {

struct ControlTable {
  std::string name;
  Schema columns;

  Table in(const Naming& naming) const { return {naming.control_schema(), name}; }
};

// The first column of each is `pipeline`.
struct ControlTables {
  ControlTable runs;
  ControlTable rejects;
  ControlTable schema_changes;
  ControlTable statements;

  std::vector<const ControlTable*> all() const { return {&runs, &rejects, &schema_changes, &statements}; }
};

const ControlTables& control_tables();
void create_control_tables(Session& session, TargetHandle& target);

// Rows for a control table, on their way into a transaction.
class ControlRows {
 public:
  explicit ControlRows(const ControlTable& table) : table_(table), rows_(table.columns) {}

  // In the table's order. An empty text is NULL.
  void add(const std::vector<std::string>& values);
  bool full() const { return rows_.full(); }
  bool empty() const { return rows_.rows() == 0; }
  void write_to(TargetHandle& target, const Naming& naming);

 private:
  const ControlTable& table_;
  BatchBuilder rows_;
};

// The pipeline's rows, as a scan or a delete matches them.
Match rows_of_pipeline(const std::string& pipeline);

}  // namespace weir::core
