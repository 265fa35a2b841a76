// The host as one plugin object sees it: WeirHost and its extensions.
#pragma once

#include <weir/json.hpp>
#include <weir/table.hpp>
#include <weir/work.hpp>

#include <atomic>

#include "core/loader/watchdog.hpp"
#include "core/support/locked.hpp"
#include "core/support/temporary_folder.hpp"

namespace weir::core {

struct Statement {
  std::string label;
  std::string text;
  int64_t ended_at = 0;
  int64_t microseconds = 0;
};

// What all objects of one run share.
class Environment {
 public:
  Environment(int64_t memory_bytes, bool keep_temporary, bool log_statements);

  // The shares of the memory limit. What is left is for drivers and the batches being worked on.
  int64_t memory_for(int32_t kind) const { return percent() * (kind == WEIR_SOURCE ? 10 : 30); }
  int64_t memory_for_queues() const { return percent() * 5; }

  // Each dataset needs room for its batches, and for the blocks that the target fills.
  size_t max_datasets() const { return static_cast<size_t>(memory_bytes_ / 200'000'000); }

  const std::string& temporary_folder() const { return folder_->path(); }
  bool logs_statements() const { return log_statements_; }

  std::atomic<int32_t> parallel_datasets = 1;
  Watchdog watchdog;
  Locked<std::vector<Statement>> statements;

 private:
  // One percent of the limit, less the room that the program's own code takes.
  int64_t percent() const { return (memory_bytes_ - std::min<int64_t>(memory_bytes_ / 8, 64'000'000)) / 100; }

  int64_t memory_bytes_;
  std::shared_ptr<TemporaryFolder> folder_;
  bool log_statements_;
};

// Behind WeirState, for one component of one dataset.
class EntryStore {
 public:
  explicit EntryStore(std::vector<std::pair<std::string, std::string>> stored = {})
      : stored_(std::move(stored)) {}

  const auto& stored() const { return stored_; }
  void put(const char* key, const char* value);
  EntryChanges take_changes() { return changes_.take(); }

 private:
  std::vector<std::pair<std::string, std::string>> stored_;
  Locked<EntryChanges> changes_;
};

// Behind WeirTables.
class TableReader {
 public:
  virtual ~TableReader() = default;

  virtual std::optional<Schema> describe(const std::string& role, const Schema& expected) = 0;
  virtual Schema map_types(const Schema& columns) = 0;
  virtual void scan(const std::string& role, const Schema& columns, std::optional<Match> match,
                    const BatchVisitor& visit) = 0;
  virtual RowCount count(const std::string& role, const Json& where, const std::string& summed) = 0;
  virtual bool can_work(const std::string& role) = 0;
  virtual void work(const std::string& role, WorkStep step, const BatchVisitor& visit) = 0;
};

// `entries` and `tables` change only between calls to the object.
class Services {
 public:
  Services(Environment& run_environment, int32_t component_kind);

  const WeirHost* host() const { return &host_; }

  Environment& environment;
  int32_t kind;
  Locked<std::string> label;     // The prefix of what the object logs, which it may do from any thread.
  Locked<std::string> activity;  // Its last message at the trace level: the statement that it runs.
  std::atomic<bool> cancelled = false;
  std::vector<EntryStore*> entries;      // By dataset.
  std::vector<int32_t> roundings;        // By dataset. See WeirRounding.
  std::function<TableReader&()> tables;  // Empty if it has none to read.

 private:
  WeirHost host_ = sized<WeirHost>();
};

}  // namespace weir::core
