// Reads one dataset of the source under test, as the host would.
#pragma once

#include "tools/conformance/subject.hpp"

namespace weir::conformance {

// A place where the host may commit, with all that it would store.
struct ResumePoint {
  size_t events = 0;  // Of its read, before it.
  std::string checkpoint;
  std::map<std::string, std::string> entries;
};

struct ReadResult {
  std::vector<Event> events;               // Those of rows have their schema too.
  std::vector<ResumePoint> resume_points;  // The last is the read's end.
  Schema schema;                           // The last.

  Rows rows(size_t first_events = SIZE_MAX) const;
};

class DatasetReader {
 public:
  // The configured datasets, or else the first few.
  static std::vector<DatasetReader> all(Subject& subject);

  const Dataset& dataset() const { return dataset_; }
  bool is_feed() const { return (dataset_.flags & WEIR_DATASET_FEED) != 0; }
  bool loads_alone() const { return (dataset_.flags & WEIR_DATASET_LOADS_ALONE) != 0; }
  // For all its present rows, as a plain load.
  Selection whole() const;
  // For what follows the place, or from the start.
  Selection from(const ResumePoint& place) const;

  struct ReadOptions {
    std::map<std::string, std::string> entries;
    uint32_t max_parts = 1;
    const core::Cancellation* cancellation = nullptr;
    std::function<void(const Event&)> watch;
    // For a read that follows. It is asked at each event where the host may commit.
    std::function<bool(const Event&, const ReadResult& so_far)> stops;
  };
  // Through a new object.
  ReadResult read(const Selection& selection, const ReadOptions& options) const;
  ReadResult read(const Selection& selection) const { return read(selection, ReadOptions()); }
  ReadResult read_from(const ResumePoint& place) const {
    return read(from(place), {.entries = place.entries});
  }
  // By the system's own client, if there is one.
  Rows present_rows(const Schema& columns) const;

 private:
  DatasetReader(Subject& subject, Dataset dataset) : subject_(&subject), dataset_(std::move(dataset)) {}

  Subject* subject_;
  Dataset dataset_;
};

// Without those that Weir names.
Schema own_columns(const Schema& columns);

// Gives each failure its dataset. A check that applies to none is skipped.
void for_each_dataset(Subject& subject, const std::string& skip_reason,
                      const std::function<bool(const DatasetReader&)>& check);

// What a table that held `rows` holds after the events.
Rows after_changes(Rows rows, const ReadResult& reading);

}  // namespace weir::conformance
