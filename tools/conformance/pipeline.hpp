// A real pipeline around the component under test, from a source that plays what a check gives it.
#pragma once

#include "core/plan/session.hpp"
#include "tools/conformance/subject.hpp"

namespace weir::conformance {

// The one dataset of that source.
struct Script {
  Schema columns;
  Rows rows;
  bool is_feed = false;  // If so, a run gets the rows that were added since the last.
  uint32_t flags = 0;
  std::vector<size_t> cuts{1000};  // The sizes of its batches, over and over.
};

class Pipeline {
 public:
  // `settings` are the dataset's. The target is a DuckDB file of the pipeline's own, unless another is given.
  Pipeline(Subject& subject, const Json& settings, Json target = nullptr);

  std::unique_ptr<core::Session> open(const Script& script, const core::Cancellation& cancellation);
  // Each run is a day after the one before.
  Counts run(const Script& script);
  // By their roles, as in events. An instant is given without its offset, since a target may have no such
  // type.
  std::map<std::string, Rows> tables();
  Rows table() { return tables()["%"]; }

 private:
  Subject& subject_;
  std::string name_;
  int64_t days_ = 0;
};

// The component as a manifest names it.
Json manifest_entry(Subject& subject);

}  // namespace weir::conformance
