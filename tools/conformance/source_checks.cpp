// Checks of sources.
#include <format>

#include "core/support/secrets.hpp"
#include "tools/conformance/check.hpp"
#include "tools/conformance/dataset_reader.hpp"

namespace weir::conformance {
namespace {

std::string signature_of(const Schema& columns) {
  return join(own_columns(columns), ", ",
              [](const Column& column) { return column.name + " " + type_name(column.type); });
}

void check_discovery(Subject& subject) {
  for_each_dataset(subject, "", [](const DatasetReader& reader) {
    const Schema& described = reader.dataset().columns;
    const ReadResult all = reader.read(reader.whole());
    require(signature_of(all.schema) == signature_of(described),
            "it is described with (" + signature_of(described) + "), but read with (" +
                signature_of(all.schema) + "); make both from one definition");
    const Rows keys = projected(all.rows(), described.key());
    require((reader.dataset().flags & WEIR_DATASET_UNIQUE_KEY) == 0 ||
                std::set(keys.begin(), keys.end()).size() == keys.size(),
            "a key comes twice; leave out WEIR_DATASET_UNIQUE_KEY unless the system enforces it");
    const Schema last{described.data().back()};
    Selection one_column = reader.whole();
    one_column.columns = last.names();
    require_same(projected(reader.read(one_column).rows(), last), projected(all.rows(), last),
                 "a read of some columns must yield them for every row");
    return true;
  });
  try {
    subject.open<core::SourceHandle>()->describe(
        {.name = "no_such_dataset", .options = subject.setting("dataset_options").dump()});
  } catch (const Error& error) {
    require(error.status() != WEIR_BUG,
            "describing a dataset that is not there gives WEIR_BUG; return WEIR_CONFIG, and name it");
  }
}

void check_read_back(Subject& subject) {
  skip_unless(subject.has("read_back"), "--config has no 'read_back' command");
  for_each_dataset(subject, "", [&](const DatasetReader& reader) {
    const Dataset& dataset = reader.dataset();
    const Schema columns = own_columns(dataset.columns);
    require_same(projected(reader.read(reader.whole()).rows(), columns),
                 subject.read_back(dataset.schema_name, dataset.name, columns),
                 "yield every row, with each value exactly as the system holds it");
    return true;
  });
}

bool is_before(Type type, const std::string& left, const std::string& right) {
  if (type.is_text()) return left < right;
  const Batch both = batch_of({{"v", type}}, {{{"v", left}}, {{"v", right}}});
  return both[0].integer(0) < both[0].integer(1);
}

void check_range(Subject& subject, const DatasetReader& reader, const Rows& all, const Column& column) {
  std::vector<std::string> values;
  for (const Row& row : all) {
    if (row.contains(column.name)) values.push_back(row.at(column.name));
  }
  if (values.empty()) return;
  const auto less = std::bind_front(is_before, column.type);
  std::ranges::sort(values, less);
  const size_t first = subject.below(values.size());
  Selection selection = reader.whole();
  const Range& range = selection.range.emplace(
      Range{column.name, column.type, values[first], values[first + subject.below(values.size() - first)]});
  const auto inside = [&](Rows rows) {
    std::erase_if(rows, [&](const Row& row) {
      return row.contains(column.name) &&
             (less(row.at(column.name), *range.lower) || less(*range.upper, row.at(column.name)));
    });
    return rows;
  };
  require_same(
      inside(reader.read(selection).rows()), inside(all),
      std::format("a range of {} from {} to {} must take in both ends, and the rows where it is NULL",
                  column.name, shown(*range.lower), shown(*range.upper)));
  if (!subject.component().can(WEIR_SOURCE_GREATEST)) return;
  Selection greatest = reader.whole();
  greatest.columns = {column.name};
  greatest.flags |= WEIR_SELECTION_GREATEST;
  require_same(reader.read(greatest).rows(), {{{column.name, values.back()}}},
               "WEIR_SELECTION_GREATEST must yield the greatest value, with text compared as bytes");
}

void check_bounds(Subject& subject) {
  for_each_dataset(subject, "no column can be a watermark", [&](const DatasetReader& reader) {
    const Rows all = reader.read(reader.whole()).rows();
    const Schema ordered = reader.dataset().columns.data().where([](const Column& column) {
      return column.type.is_integer() || column.type.is_moment() || column.type.kind == Kind::decimal ||
             column.type == Kind::text;
    });
    for (const Column& column : ordered) check_range(subject, reader, all, column);
    return !ordered.empty();
  });
}

void check_parts(Subject& subject) {
  skip_unless(subject.component().api<WeirSourceApi>().split != nullptr, "it does not split reads");
  for_each_dataset(subject, "", [](const DatasetReader& reader) {
    const Rows all = reader.read(reader.whole()).rows();
    for (const uint32_t parts : {2U, 5U})
      require_same(reader.read(reader.whole(), {.max_parts = parts}).rows(), all,
                   "the parts of a read must together yield each row once");
    return true;
  });
}

void check_resume(Subject& subject) {
  constexpr size_t max_points = 40;
  for_each_dataset(subject, "it has no feed", [&](const DatasetReader& reader) {
    if (!reader.is_feed()) return false;
    const ResumePoint start =
        reader.loads_alone() ? reader.read_from({}).resume_points.back() : ResumePoint();
    if (reader.loads_alone() && subject.has("change")) subject.run_command("change");
    const ReadResult all = reader.read_from(start);
    require(!all.resume_points.back().checkpoint.empty(),
            "the feed emitted no checkpoint; emit one after its last rows");
    // In their order, since a source may take the checkpoint of a read as committed.
    for (size_t i = 0; i < all.resume_points.size(); ++i) {
      const ResumePoint& place = all.resume_points[i];
      if (i + 1 < all.resume_points.size() && subject.below(all.resume_points.size()) >= max_points) continue;
      require(core::masked(place.checkpoint) == place.checkpoint,
              "a checkpoint holds a secret; store only the position");
      Rows rows = all.rows(place.events);
      std::ranges::move(reader.read_from(place).rows(), std::back_inserter(rows));
      require_same(rows, all.rows(),
                   "a read from " + shown(place.checkpoint) +
                       " must yield exactly the rows that came after that checkpoint");
    }
    return true;
  });
}

void check_changes(Subject& subject) {
  skip_unless(subject.has("change"), "--config has no 'change' command");
  for_each_dataset(subject, "it has no feed", [&](const DatasetReader& reader) {
    if (!reader.is_feed()) return false;
    const ReadResult first = reader.read_from({});
    subject.run_command("change");
    const Rows rows = after_changes(after_changes({}, first), reader.read_from(first.resume_points.back()));
    const Schema columns = own_columns(first.schema);
    require_same(projected(rows, columns), reader.present_rows(columns),
                 "after a change, a read from the last checkpoint must yield all that changed");
    return true;
  });
}

void check_stops(Subject& subject) {
  for_each_dataset(subject, "", [](const DatasetReader& reader) {
    for (const int32_t kind : {WEIR_EVENT_SCHEMA, WEIR_EVENT_ROWS}) {
      int after_refusal = -1;
      const auto refuse = [&](const Event& event) {
        if (after_refusal < 0 && event.kind != kind) return;
        ++after_refusal;
        throw retry_error("refused by the check");
      };
      try {
        reader.read(reader.from({}), {.watch = refuse});
      } catch (const Error& error) {
        require(
            error.status() == WEIR_RETRY && after_refusal == 0,
            "it went on, or changed the status, after its sink had failed; return the sink's status at once");
      }
    }
    return true;
  });
}

}  // namespace

void exercise_source(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit) {
  std::exception_ptr failure;
  for (const DatasetReader& reader : DatasetReader::all(subject)) {
    // A check's own failure must not pass through the plugin, which would take it for a bug.
    const auto watch = [&](const Event& event) {
      try {
        if (event.kind == WEIR_EVENT_ROWS) visit(event.batch);
      } catch (const Failure&) {
        failure = std::current_exception();
      }
    };
    reader.read(reader.from({}), {.cancellation = &cancellation, .watch = watch});
    if (failure) std::rethrow_exception(failure);
  }
}

std::vector<Check> source_checks() {
  return {{"source.discovery", check_discovery,
           "A read has the columns that were described, and a key that is called unique is."},
          {"source.read-back", check_read_back, "A read yields the rows that the system's own client shows."},
          {"source.bounds", check_bounds,
           "A read of a range yields every row inside it, and those where the column is NULL."},
          {"source.parts", check_parts, "The parts of a split read cover each row once."},
          {"source.resume", check_resume,
           "A feed resumes from each of its checkpoints with no row lost or doubled."},
          {"source.changes", check_changes,
           "After the system changes, a feed yields what brings a copy up to date."},
          {"source.stops", check_stops, "When its sink fails, it returns that status at once."}};
}

}  // namespace weir::conformance
