// The tail of a flow: hands writes to the target, and commits them with rejects, records and state.
#pragma once

#include "core/run/control_tables.hpp"
#include "core/run/dataset_tables.hpp"
#include "core/run/result.hpp"

namespace weir::core {

enum class Mode : uint8_t {
  run,
  plan,     // Only reports what would be done to tables.
  prepare,  // Does that, and moves no rows.
};

// Where a dataset starts from.
struct Start {
  DatasetState stored;  // As it was loaded.
  DatasetState state;   // Less what a reload forgets.
  bool reload = false;
  bool clear_entries = false;
  std::vector<Scope> siblings;  // To commit along with the reload.
};

class Writer {
 public:
  Writer(Session& session, const DatasetPlan& plan, DatasetTables& tables, Start start, Mode mode,
         std::string run_id, DatasetResult& result);

  void consume(const Event& event, const Commit* commit_state);
  // False when rows stop short of the tables, so that positions must stay.
  bool advances() const { return advances_; }

 private:
  void reject(const Rejection& rejection);
  void note_schema_change(const SchemaChange& change);
  void write_control_rows(ControlRows& rows);
  void commit(const Event& event, const Commit& commit);
  // False if the entries stay as they are.
  bool advance(const Commit& commit, Scope& scope);

  Session& session_;
  const DatasetPlan& plan_;
  DatasetTables& tables_;
  Start start_;
  Mode mode_;
  std::string run_id_;
  DatasetResult& result_;
  bool advances_;

  // Of the commit under way.
  ControlRows rejects_{rejects_table()};
  int64_t rejected_ = 0;
  std::vector<SchemaChange> schema_changes_;
};

}  // namespace weir::core
