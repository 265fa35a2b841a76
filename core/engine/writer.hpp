// The tail of a flow: hands writes to the target, and commits them with rejects, records and state.
#pragma once

#include "core/engine/reject_log.hpp"
#include "core/engine/result.hpp"
#include "core/engine/start.hpp"

namespace weir::core {

// Throws, unless the dataset sets such a row aside.
void require_tolerated(const DatasetPlan& plan, const Rejection& rejection, bool is_in_log = false);

class Writer {
 public:
  Writer(Session& session, const DatasetPlan& plan, DatasetTables& tables, Start start,
         const RunOptions& options, std::map<std::string, EntryStore>& entries, DatasetResult& result);

  // A checkpoint only prepares the commit; see `commit_together`.
  void consume(const Event& event, const Commit* commit_state);
  friend void commit_together(TargetHandle& target, const std::vector<Writer*>& writers);
  // For a stream, whose start is long past: looks before each commit's first write whether someone has emptied the
  // table. `settle` must then follow each commit.
  void watch_table(TargetHandle& target);
  void settle();
  // False when rows stop short of the tables, so that positions must stay.
  bool advances() const { return advances_; }
  // As it was last committed.
  const DatasetState& state() const { return start_.stored; }

  void note_details(std::string details) { start_.state.details = std::move(details); }

 private:
  void reject(const Rejection& rejection);
  void note_schema_change(const SchemaChange& change);
  void prepare_commit(const Event& event, const Commit& commit);
  void note_write(const Event& write);
  CommitTotals totals(const TableCounts& counts) const;
  void after_commit(const TableCounts& counts);
  Phase phase_after(const Commit& commit) const;
  void note_turn(const Commit& commit);
  void note_prepared(const Commit& commit);
  // False if the entries stay as they are.
  bool advance(const Commit& commit, Scope& scope);

  Session& session_;
  const DatasetPlan& plan_;
  DatasetTables& tables_;
  Start start_;
  const RunOptions& options_;
  DatasetResult& result_;
  bool advances_;
  const EntryStore& source_entries_;
  RejectLog rejects_;
  TargetHandle* watched_ = nullptr;
  bool may_be_empty_ = false;  // The last commit only removed rows.

  // Of the commit under way.
  CommitTotals totals_;  // Its counts are those of the rows sent to the main table.
  std::vector<SchemaChange> schema_changes_;
  std::vector<Scope> prepared_;  // Empty if nothing changed.
  std::optional<Counts> counts_;
};

// Commits, in one transaction, what these have prepared.
void commit_together(TargetHandle& target, const std::vector<Writer*>& writers);

// Before each attempt: leaves in the result what earlier ones have committed, and nothing else.
void recover_last_attempt(TargetHandle& target, DatasetResult& result);

}  // namespace weir::core
