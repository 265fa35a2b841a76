// Rows that need nothing from the stored ones go straight through: appends, replaces, and merges of distinct
// keys.
#pragma once

#include "plugins/apply/tables.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::apply {

class Direct {
 public:
  Direct(Workshop& shop, Tables& tables) : shop_(shop), tables_(tables) {}

  void set_schema(const Schema& feed, uint32_t flags);
  void add(const Batch& batch, const Output& out);
  void begin_snapshot(const Event& event, const Output& out);
  void finish(const Output& out);

 private:
  // Writes the feed's rows to one table, with the same value in each for the columns that `apply` adds.
  class Outlet {
   public:
    Outlet(Workshop& shop, Destination& table, const Schema& feed,
           const std::map<std::string, std::string>& constants);
    void write(const Output& out, int32_t operation, Batch batch);

   private:
    Destination& table_;
    std::map<std::string, std::string> constants_;
    Schema given_;
    Conformer conform_;
  };

  void start(const Output& out);
  void open_outlets();
  void remove(const Batch& rows, const Output& out);
  void remove_scopes(const Output& out);
  void check_removals();

  Workshop& shop_;
  Tables& tables_;
  Schema feed_;
  bool precedes_feed_ = false;
  bool started_ = false;
  std::vector<Outlet> outlets_;
  std::map<std::string, std::set<std::string>>
      scopes_;  // By column: values whose rows are yet to be removed.
  // For `max_deletes` on a replace.
  std::optional<duck::Appender> new_keys_;
  int64_t stored_rows_ = 0;
  int64_t new_rows_ = 0;
};

}  // namespace weir::apply
