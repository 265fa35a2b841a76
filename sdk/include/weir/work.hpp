// The steps of work that a stage has a target do. See WeirWork.
#pragma once

#include <weir/event.hpp>

namespace weir {

// plugin.h says which members each kind uses.
struct WorkStep {
  int32_t kind = 0;
  std::string name{};
  std::string query{};
  Schema columns{};
  Batch batch{};
  Schema match_columns{};
  std::string last_by{};
  int32_t operation = 0;
  int64_t rows = 0;
};

inline WorkStep import_work_step(const WeirWorkStep* from) {
  const auto c = known_part(from);
  WorkStep step{.kind = c.kind,
                .name = string_or_empty(c.name),
                .query = string_or_empty(c.query),
                .last_by = string_or_empty(c.last_by),
                .operation = c.operation,
                .rows = c.rows};
  if (c.columns != nullptr) step.columns = import_schema(c.columns);
  if (c.batch != nullptr) step.batch = import_batch(c.batch, step.columns);
  if (c.match_columns != nullptr) step.match_columns = import_schema(c.match_columns);
  return step;
}

// Calls WeirWork.run or WeirTables.work.
template <class Function, class Table>
void call_work(Function run, void* self, Table table, const WorkStep& step, const BatchVisitor& visit) {
  auto columns = step.columns.empty() ? Owned<ArrowSchema>() : export_schema(step.columns);
  auto batch = step.kind == WEIR_WORK_LOAD ? export_batch(step.batch) : Owned<ArrowArray>();
  auto match_columns = step.match_columns.empty() ? Owned<ArrowSchema>() : export_schema(step.match_columns);
  const WeirWorkStep c{.size = sizeof(WeirWorkStep),
                       .kind = step.kind,
                       .name = null_if_empty(step.name),
                       .query = null_if_empty(step.query),
                       .columns = columns.if_set(),
                       .batch = batch.if_set(),
                       .match_columns = match_columns.if_set(),
                       .last_by = null_if_empty(step.last_by),
                       .operation = step.operation,
                       .rows = step.rows};
  call_for_rows(step.columns, visit, run, self, table, &c);
}

}  // namespace weir
