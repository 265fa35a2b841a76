// Tells how two sets of rows differ, in the scratch database.
#pragma once

#include <weir/json.hpp>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/scratch/duck.hpp"

namespace weir::compare {

// What the dataset's settings allow.
struct Leniency {
  bool extra_rows = false;
  bool other_values = false;
  bool values_for_nulls = false;
};

class Differences {
 public:
  Differences(duck::Connection& scratch, Schema columns);

  void add_expected(const Batch& rows) { add(expected_, rows); }
  void add_stored(const Batch& rows) { add(stored_, rows); }
  // Its row was rejected, so the table may keep an earlier one. `key` is a JSON object.
  void excuse(const std::string& key);
  // The source cannot give these stored rows again, so nothing is a difference that has one of their keys.
  void trust(const Batch& rows);
  // The counts "missing", "changed" and "extra", and "examples" of each.
  Json report(Leniency leniency, size_t most_examples);

 private:
  static void add(duck::Appender& side, const Batch& rows);
  void classify(Leniency leniency);
  Json example(const Batch& found, size_t row, bool keeps_values) const;

  duck::Connection& scratch_;
  Schema columns_;
  Schema aliases_;
  duck::Appender expected_;
  duck::Appender stored_;
  duck::Appender excused_;
  std::optional<duck::Appender> trusted_;
};

}  // namespace weir::compare
