// The tail of a flow: hands writes to the target, and commits them with rejects, records and state.
#pragma once

#include "core/run/control_tables.hpp"
#include "core/run/dataset_tables.hpp"
#include "core/run/result.hpp"
#include "core/run/start.hpp"

namespace weir::core {

// Throws, unless the dataset sets such a row aside.
void require_tolerated(const DatasetPlan& plan, const Rejection& rejection);

class Writer {
 public:
  Writer(Session& session, const DatasetPlan& plan, DatasetTables& tables, Start start, Mode mode,
         std::string run_id, DatasetResult& result);

  // A checkpoint only gets the commit ready.
  void consume(const Event& event, const Commit* commit_state);
  // Commits, in one transaction, what these have got ready.
  friend void commit_together(TargetHandle& target, const std::vector<Writer*>& writers);
  // False when rows stop short of the tables, so that positions must stay.
  bool advances() const { return advances_; }

 private:
  void reject(const Rejection& rejection);
  void note_schema_change(const SchemaChange& change);
  void write_control_rows(ControlRows& rows);
  void get_ready(const Event& event, const Commit& commit);
  void after_commit(TableCounts& counts);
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
  std::vector<Scope> ready_;  // Empty if nothing changed.
  std::optional<Counts> counts_;
};

void commit_together(TargetHandle& target, const std::vector<Writer*>& writers);

}  // namespace weir::core
