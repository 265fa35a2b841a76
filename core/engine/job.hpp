// One attempt at one dataset of one source, from its start to its last commit.
#pragma once

#include "core/engine/key_ranges.hpp"
#include "core/engine/stages.hpp"
#include "core/engine/writer.hpp"

namespace weir::core {

class Job {
 public:
  Job(Session& session, TargetHandle& target, const DatasetPlan& plan, Start start, RunOptions options,
      DatasetResult& result);

  // Makes the flow between the reader and the writer. A member of a group runs on the group's `executor`.
  void open(SourceHandle& source, const Executor* executor = nullptr);
  // On threads of its own, with a read of its own.
  void run_alone(SourceHandle& source);

  // After the last commit, if the source has counted its rows: the state to store.
  std::optional<Scope> record_source_count();

  DatasetTables& tables() { return *tables_; }
  Flow& flow() { return *flow_; }
  Reader& reader() { return *reader_; }
  Writer& writer() { return *writer_; }
  // How often it should commit, if at all before its end.
  std::optional<std::chrono::microseconds> commit_every() const;
  // When its rows are next to be counted, if ever.
  std::optional<int64_t> count_due_at(int64_t now) const;

  // For its flow's events.
  void consume(const Event& event, const Commit* commit);
  // Once its read is committed.
  void set_details();

 private:
  bool can_set_details() const;
  std::map<std::string, std::string> survey(SourceHandle& source);
  bool takes_turn() const {
    return options_.mode == Mode::run && !start_.state.turn.empty() && start_.state.turn == options_.pass;
  }
  void read();
  void choose_stages();
  uint32_t selection_flags() const;
  std::string settings_for_stages(const std::string& key_ranges);
  bool lists_unseen() const;
  DifferingRanges differing_ranges(SourceHandle& source);
  void report_columns();

  Session& session_;
  TargetHandle& target_;
  const DatasetPlan& plan_;
  Start start_;
  RunOptions options_;
  DatasetResult& result_;
  std::vector<StageSpec> stages_;
  std::map<std::string, EntryStore> entries_;
  std::optional<TableLocks::Hold> hold_;
  std::optional<DatasetTables> tables_;
  std::optional<Flow> flow_;
  std::optional<Reader> reader_;
  std::optional<Writer> writer_;
};

// Of a member of a group it runs only the first load, if that is due.
void run_job(Session& session, Connections& connections, const DatasetPlan& plan, const Peers& peers,
             RunOptions options, DatasetResult& result);

// Of the components that are wanted.
std::map<std::string, EntryStore> stored_entries(TargetHandle& target, const DatasetPlan& plan,
                                                 const std::function<bool(const std::string&)>& is_wanted);

}  // namespace weir::core
