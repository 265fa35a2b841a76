// The host as one plugin object sees it: WeirHost and its extensions.
#pragma once

#include <weir/json.hpp>
#include <weir/table.hpp>

#include <atomic>
#include <mutex>

#include "core/loader/watchdog.hpp"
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

  const std::string& temporary_folder() const { return folder_.path(); }
  bool logs_statements() const { return log_statements_; }
  void add_statement(Statement statement);
  std::vector<Statement> take_statements();

  std::atomic<int32_t> parallel_datasets = 1;
  Watchdog watchdog;

 private:
  // One percent of the limit, less the room that the program's own code takes.
  int64_t percent() const { return (memory_bytes_ - std::min<int64_t>(memory_bytes_ / 8, 64'000'000)) / 100; }

  int64_t memory_bytes_;
  TemporaryFolder folder_;
  bool log_statements_;
  std::mutex mutex_;
  std::vector<Statement> statements_;
};

// Behind WeirState, for one component of one dataset.
class EntryStore {
 public:
  explicit EntryStore(std::vector<std::pair<std::string, std::string>> stored = {})
      : stored_(std::move(stored)) {}

  void visit(const EntryVisitor& visitor) const;
  void put(const char* key, const char* value);
  EntryChanges take_changes();

 private:
  std::vector<std::pair<std::string, std::string>> stored_;
  std::mutex mutex_;
  EntryChanges changes_;
};

// Behind WeirTables.
class TableReader {
 public:
  TableReader() = default;
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  virtual ~TableReader() = default;

  virtual std::optional<Schema> describe(const std::string& role, const Schema& expected) = 0;
  virtual Schema map_types(const Schema& columns) = 0;
  virtual void scan(const std::string& role, const Schema& columns, std::optional<Match> match,
                    const BatchVisitor& visit) = 0;
  virtual RowCount count(const std::string& role, const Json& where, const std::string& summed) = 0;
};

// The pointers change only between calls to the object.
class Services {
 public:
  Services(Environment& run_environment, int32_t component_kind);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  ~Services() = default;

  const WeirHost* host() const { return &host_; }
  // The prefix of what the object logs, which it may do from any thread.
  std::string label() const;
  void set_label(std::string label);
  // What it last logged at the trace level, which is the statement that it runs.
  std::string activity() const;
  void set_activity(std::string_view activity);

  Environment& environment;
  int32_t kind;

  std::atomic<bool> cancelled = false;
  std::vector<EntryStore*> entries;  // By dataset.
  TableReader* tables = nullptr;

 private:
  WeirHost host_ = sized<WeirHost>();
  mutable std::mutex label_mutex_;
  std::string label_;
  std::string activity_;
};

}  // namespace weir::core
