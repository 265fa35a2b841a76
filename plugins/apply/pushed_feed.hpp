// A commit's rows on their way to a work table in the target, past the scratch database. See push_down.sql.
#pragma once

#include "plugins/apply/plan.hpp"
#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"
#include "plugins/lib/scratch/tally.hpp"

namespace weir::apply {

// A target's joins hold whole rows, so longer ones stay in the scratch database. See LongValues.
inline constexpr size_t most_pushed_row_bytes = 2048;

class PushedFeed {
 public:
  PushedFeed(DatasetContext& dataset, Tables& tables, Spool& spool)
      : dataset_(dataset), tables_(tables), spool_(spool) {}

  void set_schema(const Schema& feed, const Facts& facts);
  // Only while the spool is empty. False if the batch needs the scratch database.
  bool add(const Batch& batch);
  // Sends the rows that wait. If the target will not have them, they go to the spool.
  void flush();
  // Moves all its rows to the spool.
  void give_up();
  // Copies to the spool the sent rows for which the SQL holds.
  void take_back(const std::string& wanted);
  void reset();

  bool has_sent() const { return sent_ > 0; }
  // The section `incoming`, in brackets.
  std::string query() const { return "(" + sql("incoming", "") + ")"; }

 private:
  bool is_plain(const Batch& batch) const;
  void send(const Batch& batch);
  std::string sql(const char* section, const std::string& wanted) const;

  DatasetContext& dataset_;
  Tables& tables_;
  Spool& spool_;
  Schema feed_;
  bool can_push_ = false;
  bool has_sequences_ = false;
  bool has_times_ = false;
  std::optional<Conformer> conform_;

  std::string table_;
  std::vector<Batch> waiting_;
  Tally<PushedFeed> waiting_bytes_;
  int64_t sent_ = 0;
};

}  // namespace weir::apply
