// A dataset's rows in _weir_rejects. Each is there once, however often it is read, until its row loads.
#pragma once

#include "core/engine/control_tables.hpp"
#include "core/engine/dataset_tables.hpp"

namespace weir::core {

class RejectLog {
 public:
  // The name under which it keeps entries: for each open reject, its time and the hashes of its row and key.
  static constexpr const char* component = "rejects";

  // With `reads_all`, a reject that does not come again by the last commit is no longer one.
  RejectLog(Session& session, const DatasetPlan& plan, DatasetTables& tables, const EntryStore& entries,
            bool reads_all);

  // False if this run has counted it already.
  bool add(const Rejection& rejection);
  // Of the main table. It closes the rejects whose keys it has, and those of a file that has been read again.
  void note_write(const Event& write);
  // Writes what is held, and puts the entries into the scope, all of them if that clears the stored ones.
  void prepare_commit(Scope& scope, bool is_last);

 private:
  struct Open {
    std::string row;
    std::string key;  // Or that of its file. Empty if neither is known.
    bool is_seen = false;
  };

  void track(int64_t time, const Open& open);
  void index(int64_t time, const Open& open);
  void close(int64_t time);
  void close_by_key(const Event& write);
  void close_by_file(const Event& write);
  void write_held();
  void remove_closed();

  Session& session_;
  const DatasetPlan& plan_;
  DatasetTables& tables_;
  bool reads_all_;
  std::map<int64_t, Open> open_;                     // By the time at which it was rejected, which is unique.
  std::map<std::string, std::set<int64_t>> by_row_;  // Under `reads_all_`, only those not seen yet.
  std::multimap<std::string, int64_t> by_key_;       // Those of earlier commits.
  std::multimap<std::string, int64_t> by_file_;      // The same.
  int64_t last_time_ = 0;

  // Of the commit under way.
  ControlRows held_{control_tables().rejects};
  std::set<int64_t> added_;
  std::set<int64_t> repeated_;
  std::vector<int64_t> closed_;
};

}  // namespace weir::core
