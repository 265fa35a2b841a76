// Finds the rows whose key or watermark differs between the source and the table, and reads as few keys as it
// can.
#pragma once

#include <deque>

#include "plugins/lib/scratch/duck.hpp"
#include "plugins/watermark/config.hpp"

namespace weir::watermark {

class KeyComparison {
 public:
  // `columns` are the key and the watermark, as the source has them. `stored` are the table's.
  KeyComparison(const Context& context, duck::Scratch& scratch, const std::string& source, Schema columns,
                const std::string& watermark, const Schema& stored);

  void read_all_keys();
  // Counts ranges of the first key column, an integer, until it has found those that differ.
  void narrow(RowCount source, RowCount stored) { look_into({.stored = stored}, source); }

  bool has_reads() const { return !to_count_.empty() || !to_read_.empty(); }
  Selection next_read();
  void take_count(RowCount count) { counted_ = count; }
  void add(const Batch& rows);
  // The source has a row with this key, though it could not be read.
  void excuse(const Batch& key) { excused_.add(key); }
  void end_read();

  struct Findings {
    int64_t stored = 0;   // In all.
    int64_t gone = 0;     // From the source.
    int64_t missing = 0;  // From the table.
    int64_t changed = 0;
    int64_t older = 0;     // The source's value is before the table's.
    int64_t left_out = 0;  // Rows that the table does not hold by design, or because they are bad.
    // Of the rows that are missing or changed: the least and greatest watermark, and a hash of them all.
    std::optional<std::string> least;
    std::optional<std::string> greatest;
    std::string hash;
  };
  // Rows before `start_at` are never loaded, and those after `cap` are the next run's.
  Findings compare(const std::optional<std::string>& start_at, const std::optional<std::string>& cap);
  // These give keys.
  void visit_gone(const BatchVisitor& visit) { visit_keys("difference = 'gone'", visit); }
  void visit_wanted(const BatchVisitor& visit) { visit_keys(wanted, visit); }

 private:
  static constexpr const char* wanted = "difference IN ('missing', 'changed')";
  struct Span {
    std::optional<int64_t> least;
    std::optional<int64_t> greatest;
    RowCount stored;
  };

  void look_into(const Span& span, RowCount source);
  std::string within(const Span& span) const;
  void visit_keys(const std::string& condition, const BatchVisitor& visit);

  duck::Scratch& scratch_;
  Schema columns_;
  Schema aliases_;
  Column watermark_;  // By its alias.
  int64_t stored_rows_ = 0;
  duck::Appender seen_;
  duck::Appender excused_;
  std::deque<Span> to_count_;
  std::deque<Span> to_read_;
  Span span_;  // Of the read under way.
  bool counts_ = false;
  std::optional<RowCount> counted_;
};

}  // namespace weir::watermark
