// After the new rows are committed: counts the source against the table, and mends what differs. It finds
// deleted rows, rows that came behind the position, and damage to the table.
#pragma once

#include "plugins/lib/columns/hash_set.hpp"
#include "plugins/lib/limits/removal_limit.hpp"
#include "plugins/watermark/horizon.hpp"
#include "plugins/watermark/key_comparison.hpp"
#include "plugins/watermark/shaper.hpp"

namespace weir::watermark {

// What the read of new rows showed.
struct Delivery {
  Schema columns;
  uint32_t flags = 0;              // The source's.
  std::optional<RowCount> source;  // Of all its rows, at the moment of the read.
  int64_t changes = 0;
  int64_t rejected = 0;
  bool made_table = false;  // The table was loaded or mended from this read alone.
};

class Check {
 public:
  // `shaper` has an operation column, and `flags` are those of the feed so far.
  Check(const Context& context, duck::Scratch& scratch, const Config& config, const Json& settings,
        Position& position, const Horizon& horizon, const SourceFacts& facts, Delivery delivery,
        std::unique_ptr<Shaper> shaper, uint32_t flags);

  // For a check that is not due yet. The position still keeps what a later one must know of the delivery.
  void put_off() { step_ = Step::done; }
  // Why only a backfill can mend the table, or "".
  const std::string& backfill() const { return backfill_; }

  std::optional<Selection> next_read();
  void on_schema(const Schema& schema, const Output& out);
  void on_facts(const Json& facts);
  void on_rows(const Batch& batch, const Output& out);
  void on_rejected(const Rejection& rejection, const Output& out);
  void on_end(const Output& out);

 private:
  enum class Step : uint8_t { commit, decide, compare, list, reread, commit_again, count_again, done };

  // Whether the table holds each row under its own key and watermark.
  bool is_stored_as_read() const;
  bool can_list_keys() const;
  Schema compared_columns() const;
  Schema stored_columns() const;
  RowCount count_table() const;
  bool differs_from_history(RowCount table) const;
  void announce(const Output& out);
  void ask_for_backfill(std::string reason);

  int64_t now() const { return settings_.at("run").at("now"); }
  void decide();
  bool is_large(RowCount table) const;
  bool is_time_for_all(RowCount table) const;
  bool are_all_keys_due(RowCount table) const;
  bool is_settled(RowCount table) const;
  bool fits_in_memory(int64_t hashes) const;
  void start_list(RowCount table);
  void list_rows(const Batch& batch, const Output& out);
  void start_comparison(RowCount table = {});
  void end_comparison(const Output& out);
  Selection reread() const;
  void judge_comparison(RowCount table);
  void judge_gap(RowCount table);
  void record(RowCount table);

  Context context_;
  duck::Scratch& scratch_;
  const Config& config_;
  const Json& settings_;
  Position& position_;
  const Horizon& horizon_;
  std::optional<std::string> cap_;
  Delivery delivery_;
  std::unique_ptr<Shaper> shaper_;
  uint32_t flags_;
  std::string source_;
  bool keeps_deleted_;

  Step step_ = Step::commit;
  bool announced_ = false;
  std::string backfill_;
  Schema input_;  // Of the read under way.
  int64_t keys_read_ = 0;
  int64_t rejected_keys_ = 0;
  int64_t old_keys_read_ = 0;  // Not newer than `cap_`.

  std::unique_ptr<HashSet> stored_keys_;  // If the list is one of whole rows.
  std::unique_ptr<KeyComparison> comparison_;
  bool narrows_ = false;
  bool needs_all_keys_ = false;
  KeyComparison::Findings found_;
  std::unique_ptr<HashSet> wanted_;  // The keys of the rows to read again.
  std::vector<bool> came_;           // By slot.
  int64_t rejected_again_ = 0;
};

}  // namespace weir::watermark
