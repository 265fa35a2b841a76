// Checks of what only a source that reads a log can do.
#include "tools/conformance/check.hpp"
#include "tools/conformance/dataset_reader.hpp"

namespace weir::conformance {
namespace {

using Clock = std::chrono::steady_clock;

void check_follows(Subject& subject) {
  skip_unless(subject.component().can_follow(), "it does not have WEIR_FOLLOW");
  skip_unless(subject.has("change"), "--config has no 'change' command");
  for_each_dataset(subject, "no dataset has WEIR_DATASET_LOADS_ALONE", [&](const DatasetReader& reader) {
    if (!reader.loads_alone()) return false;
    const ReadResult first = reader.read_from({});
    const Schema columns = own_columns(first.schema);
    std::optional<Rows> expected;
    Rows rows;
    bool was_stopped = false;
    auto deadline = Clock::now() + std::chrono::seconds(10);
    const auto has_seen_enough = [&](const Event& pause, const ReadResult& so_far) {
      if (!expected && (pause.flags & WEIR_CHECKPOINT_CURRENT) != 0) {
        subject.run_command("change");
        expected = reader.present_rows(columns);
        deadline = Clock::now() + std::chrono::seconds(10);
      }
      if (pause.kind == WEIR_EVENT_CHECKPOINT)
        rows = projected(after_changes(after_changes({}, first), so_far), columns);
      was_stopped = (expected && std::ranges::is_permutation(rows, *expected)) || Clock::now() > deadline;
      return was_stopped;
    };
    Selection selection = reader.from(first.resume_points.back());
    selection.flags |= WEIR_SELECTION_FOLLOW;
    reader.read(selection, {.entries = first.resume_points.back().entries, .stops = has_seen_enough});
    require(expected.has_value(), "no checkpoint had WEIR_CHECKPOINT_CURRENT; mark the one that catches up");
    require(was_stopped,
            "the read ended by itself; under WEIR_SELECTION_FOLLOW go on until `stop` is called");
    require_same(rows, expected.value(), "a read that follows must soon yield each change, and a checkpoint");
    return true;
  });
}

void check_backfills(Subject& subject) {
  for_each_dataset(subject, "no dataset has WEIR_DATASET_BACKFILLS", [&](const DatasetReader& reader) {
    if (!reader.loads_alone()) return false;
    const ReadResult first = reader.read_from({});
    Selection selection = reader.from(first.resume_points.back());
    if ((subject.open<core::SourceHandle>()->describe(selection).flags & WEIR_DATASET_BACKFILLS) == 0)
      return false;
    const Schema columns = own_columns(first.schema);
    if (subject.has("change")) subject.run_command("change");
    selection.flags |= WEIR_SELECTION_BACKFILL | WEIR_SELECTION_AGAIN;
    const ReadResult again = reader.read(selection, {.entries = first.resume_points.back().entries});
    require_same(projected(after_changes({}, again), columns), reader.present_rows(columns),
                 "a backfill must yield every row, and keep each in its last snapshot");
    require(std::ranges::count(again.events, WEIR_EVENT_SNAPSHOT_END, &Event::kind) > 0,
            "a backfill removes no row that the source lacks; end it with a snapshot");
    return true;
  });
}

}  // namespace

std::vector<Check> log_checks() {
  return {{"source.follows", check_follows,
           "A read that follows says when it has caught up, yields changes as they are made, and can be "
           "stopped."},
          {"source.backfills", check_backfills, "A backfill yields every row, and ends with a snapshot."}};
}

}  // namespace weir::conformance
