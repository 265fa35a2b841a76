// Executes the plan of one commit, and is what its steps share.
#pragma once

#include "plugins/apply/plan.hpp"
#include "plugins/apply/pushed_feed.hpp"

namespace weir::apply {

class Commit {
 public:
  Commit(DatasetContext& of, Tables& into, Spool& from, PushedFeed& beside, const Facts& known,
         const Output& output);

  // Returns the counts, unless it is the target that knows them.
  std::optional<Counts> execute(const Plan& plan);
  // Skips the rest of the partition, or before the partitions the rest of the plan.
  void stop() { is_stopped_ = true; }

  // `sql` is "file" or "file/section". This returns the number of rows that its last statement changed.
  int64_t run(std::string_view sql, const Variables& own = {});
  // The section's query, in brackets.
  std::string query(std::string_view sql, const Variables& own = {}) const;
  // Writes the rows of the section's query, and counts them.
  int64_t write(TargetTable& table, int32_t operation, std::string_view sql, const Variables& own = {});
  // For a scan of the keys in `changes`.
  std::optional<Match> changed_keys();
  // It is opened on first use, which a commit that is pushed down may spare.
  duck::Connection& scratch() { return *dataset.scratch; }

  DatasetContext& dataset;
  const Settings& settings = dataset.settings;
  Tables& tables;
  const Layout& layout = tables.layout();
  Spool& spool;
  PushedFeed& pushed;
  const Facts facts;
  const Output& out;

  Variables variables;  // For every file.
  std::optional<Counts> counts;
  bool leaves_counts_to_target = false;
  // If the target has run write_next_changes.sql: how many rows each section gives.
  std::optional<std::map<std::string, int64_t>> pushed_sizes;
  int64_t partitions = 1;
  std::vector<std::string> partitioned_tables{"changes"};
  // Of a reload: the live rows that it found, and those of them that it keeps though the source lacks them.
  int64_t live_rows = 0;
  int64_t kept_rows = 0;
  bool has_warned = false;

 private:
  std::vector<std::string> statements(std::string_view sql, const Variables& own) const;
  // False if one of them stopped.
  bool run_steps(const std::vector<Step>& steps);

  bool is_stopped_ = false;
};

}  // namespace weir::apply
