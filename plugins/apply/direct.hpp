// Rows that need nothing from the stored ones go straight through: appends, replaces, and merges of distinct
// keys.
#pragma once

#include "plugins/apply/tables.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::apply {

class Direct {
 public:
  Direct(DatasetContext& dataset, Tables& tables) : dataset_(dataset), tables_(tables) {}

  void set_schema(const Schema& feed, uint32_t flags);
  void add(const Batch& batch, const Output& out);
  void begin_snapshot(const Event& event, const Output& out);
  void finish(const Output& out);

 private:
  // Writes the feed's rows to one table, with the same value in each for the columns that `apply` adds.
  class Writer {
   public:
    Writer(DatasetContext& dataset, TargetTable& table, const Schema& feed,
           const std::map<std::string, std::string>& constants);
    void write(const Output& out, int32_t operation, Batch batch);

   private:
    TargetTable& table_;
    std::map<std::string, std::string> constants_;
    Schema given_;
    Conformer conform_;
  };

  void start(const Output& out);
  void open_writers();
  void remove(const Batch& rows, const Output& out);
  void remove_scopes(const Output& out);
  void add_new_keys(const Batch& rows);
  void close_new_keys();

  DatasetContext& dataset_;
  Tables& tables_;
  Schema feed_;
  bool precedes_feed_ = false;
  bool started_ = false;
  std::vector<Writer> writers_;
  // By column: the values whose rows are yet to be removed.
  std::map<std::string, std::set<std::string>> scopes_;
  // For `max_deletes` on a replace.
  bool compares_keys_ = false;
  std::optional<duck::Appender> new_keys_;  // Those of the present schema.
  int64_t stored_rows_ = 0;
  int64_t new_rows_ = 0;
};

}  // namespace weir::apply
