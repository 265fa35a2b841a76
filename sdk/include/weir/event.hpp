// Events as values, and the way they cross the ABI.
#pragma once

#include <weir/batch.hpp>

#include <functional>

namespace weir {

struct Counts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;

  int64_t total() const { return inserted + updated + deleted; }
  Counts& operator+=(const Counts& more) {
    inserted += more.inserted;
    updated += more.updated;
    deleted += more.deleted;
    return *this;
  }
};

// See WeirCount.
struct RowCount {
  int64_t rows = 0;
  uint64_t sum = 0;  // 0 if it is not known.

  bool agrees_with(const RowCount& other) const {
    return rows == other.rows && (sum == other.sum || sum == 0 || other.sum == 0);
  }
};

struct Rejection {
  std::string place;
  std::string reason;
  std::string record{};
  std::string key{};  // A JSON object, or empty if the key is unknown.
  bool by_rule = false;
};

// plugin.h says which members each kind uses.
struct Event {
  int32_t kind = 0;
  uint32_t dataset = 0;
  uint32_t flags = 0;
  Schema schema;
  Batch batch;
  std::string snapshot;
  std::string scope_column;
  std::string scope_value;
  Rejection rejection;
  std::string checkpoint;
  int64_t as_of = 0;
  std::optional<Counts> counts;
  std::string table;

  Event() = default;
  explicit Event(int32_t of_kind) : kind(of_kind) {}

  bool has_schema() const {
    return kind == WEIR_EVENT_SCHEMA || kind == WEIR_EVENT_TABLE || kind == WEIR_EVENT_WRITE_QUERY ||
           (kind != WEIR_EVENT_ROWS && has_batch());
  }
  bool has_batch() const {
    return kind == WEIR_EVENT_ROWS || kind == WEIR_EVENT_UNSEEN ||
           (kind == WEIR_EVENT_WRITE && flags != WEIR_WRITE_CLEAR);
  }
};

// Where a component sends its events. Copies of it send to the same place.
class Output {
 public:
  explicit Output(std::function<void(Event)> receive, uint32_t dataset = 0)
      : receive_(std::move(receive)), dataset_(dataset) {}

  // For another member of a group, or for WEIR_ALL_DATASETS.
  Output to_dataset(uint32_t dataset) const { return Output(receive_, dataset); }

  uint32_t dataset() const { return dataset_; }

  void emit(Event event) const {
    event.dataset = dataset_;
    receive_(std::move(event));
  }
  void schema(Schema columns, uint32_t feed_flags = 0) const {
    Event event(WEIR_EVENT_SCHEMA);
    event.schema = std::move(columns);
    event.flags = feed_flags;
    emit(std::move(event));
  }
  void rows(Batch batch) const {
    if (batch.rows == 0) return;
    Event event(WEIR_EVENT_ROWS);
    event.batch = std::move(batch);
    emit(std::move(event));
  }
  void begin_snapshot(std::string id, std::string scope_column = {}, std::string scope_value = {}) const {
    Event event(WEIR_EVENT_SNAPSHOT_BEGIN);
    event.snapshot = std::move(id);
    event.scope_column = std::move(scope_column);
    event.scope_value = std::move(scope_value);
    emit(std::move(event));
  }
  void end_snapshot(std::string id) const {
    Event event(WEIR_EVENT_SNAPSHOT_END);
    event.snapshot = std::move(id);
    emit(std::move(event));
  }
  // See WEIR_SNAPSHOT_STORED.
  void stored_rows(std::string scope_column, const std::string& scope_value) const {
    Event event(WEIR_EVENT_SNAPSHOT_BEGIN);
    event.flags = WEIR_SNAPSHOT_STORED;
    event.snapshot = event.scope_value = scope_value;
    event.scope_column = std::move(scope_column);
    emit(std::move(event));
    end_snapshot(scope_value);
  }
  // Every row went at that time, or with 0 at one that is not known.
  void truncate(int64_t as_of = 0) const {
    Event event(WEIR_EVENT_SNAPSHOT_BEGIN);
    event.snapshot = "truncate";
    event.as_of = as_of;
    emit(std::move(event));
    end_snapshot("truncate");
  }

  void reject(Rejection rejection) const {
    Event event(WEIR_EVENT_REJECTED);
    event.flags = rejection.by_rule ? WEIR_REJECTED_BY_RULE : 0;
    event.rejection = std::move(rejection);
    emit(std::move(event));
  }
  void checkpoint(std::string json, int64_t as_of = 0, uint32_t flags = 0) const {
    Event event(WEIR_EVENT_CHECKPOINT);
    event.flags = flags;
    event.checkpoint = std::move(json);
    event.as_of = as_of;
    emit(std::move(event));
  }

  void idle() const { emit(Event(WEIR_EVENT_IDLE)); }
  void changed() const { emit(Event(WEIR_EVENT_CHANGED)); }
  void facts(std::string json) const {
    Event event(WEIR_EVENT_FACTS);
    event.rejection.record = std::move(json);
    emit(std::move(event));
  }

 private:
  std::function<void(Event)> receive_;
  uint32_t dataset_;
};

inline WeirCounts export_counts(const Counts& counts) {
  return {sizeof(WeirCounts), counts.inserted, counts.updated, counts.deleted};
}

inline Counts import_counts(const WeirCounts* from) {
  const auto counts = known_part(from);
  return {counts.inserted, counts.updated, counts.deleted};
}

// Calls `use` with the event as a WeirEvent.
template <class Use>
void with_c_event(const Event& event, const Use& use) {
  auto schema = event.has_schema() ? export_schema(event.schema) : Owned<ArrowSchema>();
  auto batch = event.has_batch() ? export_batch(event.batch) : Owned<ArrowArray>();
  const auto counts = export_counts(event.counts.value_or(Counts{}));
  auto c = sized<WeirEvent>();
  c.kind = event.kind;
  c.dataset = event.dataset;
  c.flags = event.flags;
  c.schema = schema.if_set();
  c.batch = batch.if_set();
  c.snapshot = null_if_empty(event.snapshot);
  c.scope_column = null_if_empty(event.scope_column);
  c.scope_value = c.scope_column != nullptr ? event.scope_value.c_str() : nullptr;
  c.place = null_if_empty(event.rejection.place);
  c.reason = null_if_empty(event.rejection.reason);
  c.record = null_if_empty(event.rejection.record);
  c.key = null_if_empty(event.rejection.key);
  c.checkpoint = null_if_empty(event.checkpoint);
  c.as_of = event.as_of;
  c.counts = event.counts ? &counts : nullptr;
  c.table = event.table.c_str();
  use(&c);
}

// Reads one stream of WeirEvents. It remembers each dataset's schema, which rows come without.
class EventReader {
 public:
  EventReader() = default;
  // For a scan, whose rows follow no schema event.
  explicit EventReader(Schema agreed) { schemas_[0] = std::move(agreed); }

  Event read(const WeirEvent* from) {
    const auto c = known_part(from);
    if (c.kind < WEIR_EVENT_SCHEMA || c.kind > WEIR_EVENT_UNSEEN) {
      throw bug_error("an event has the unknown kind " + std::to_string(c.kind));
    }
    Event event(c.kind);
    event.dataset = c.dataset;
    event.flags = c.flags;
    if (event.has_schema()) event.schema = import_schema(c.schema);
    if (c.kind == WEIR_EVENT_SCHEMA) schemas_[c.dataset] = event.schema;
    if (event.has_batch()) event.batch = import_batch(c.batch, event.has_schema() ? event.schema : last(c));
    event.snapshot = string_or_empty(c.snapshot);
    event.scope_column = string_or_empty(c.scope_column);
    event.scope_value = string_or_empty(c.scope_value);
    event.rejection = {string_or_empty(c.place), string_or_empty(c.reason), string_or_empty(c.record),
                       string_or_empty(c.key), (c.flags & WEIR_REJECTED_BY_RULE) != 0};
    event.checkpoint = string_or_empty(c.checkpoint);
    event.as_of = c.as_of;
    if (c.counts != nullptr) event.counts = import_counts(c.counts);
    event.table = string_or_empty(c.table);
    return event;
  }

 private:
  const Schema& last(const WeirEvent& rows) const {
    const auto found = schemas_.find(rows.dataset);
    if (found == schemas_.end()) throw bug_error("rows came before their schema");
    return found->second;
  }

  std::map<uint32_t, Schema> schemas_;
};

inline Output output_to(const WeirSink* sink) {
  return Output([sink](const Event& event) {
    with_c_event(event, [&](const WeirEvent* c) { call(sink->emit, sink->self, c); });
  });
}

// A WeirSink that hands its events to a function.
class Receiver {
 public:
  explicit Receiver(std::function<void(Event)> receive, EventReader reader = {})
      : receive_(std::move(receive)), reader_(std::move(reader)) {}

  const WeirSink* sink() {
    sink_.self = this;
    sink_.emit = [](void* self, const WeirEvent* event, WeirError* error) {
      auto& receiver = *static_cast<Receiver*>(self);
      const WeirStatus status = guard(error, [&] { receiver.receive_(receiver.reader_.read(event)); });
      if (status != WEIR_OK) receiver.refused_ = true;
      return status;
    };
    return &sink_;
  }
  // For after a call that succeeded: had its events not all arrived, rows would be lost.
  void throw_if_refused() const {
    if (refused_) throw bug_error("it carried on after its sink had refused an event");
  }

 private:
  std::function<void(Event)> receive_;
  EventReader reader_;
  WeirSink sink_ = sized<WeirSink>();
  bool refused_ = false;
};

// Calls a C function that answers with at most one schema event.
template <class Function, class... Arguments>
std::optional<Schema> call_for_schema(Function function, Arguments... arguments) {
  std::optional<Schema> schema;
  Receiver receiver([&](Event event) { schema = std::move(event.schema); });
  call(function, arguments..., receiver.sink());
  return schema;
}

using BatchVisitor = std::function<void(const Batch&)>;

// The rows that a scan is limited to.
struct Match {
  Schema columns;
  Batch rows;
};

inline std::optional<Match> import_match(const ArrowSchema* columns, ArrowArray* rows) {
  if (rows == nullptr) return std::nullopt;
  Schema schema = import_schema(columns);
  Batch batch = import_batch(rows, schema);
  return Match{std::move(schema), std::move(batch)};
}

// Calls a C function that answers with rows of those columns.
template <class Function, class... Arguments>
void call_for_rows(const Schema& columns, const BatchVisitor& visit, Function function,
                   Arguments... arguments) {
  Receiver receiver(
      [&](const Event& event) {
        if (event.batch.rows > 0) visit(event.batch);
      },
      EventReader(columns));
  call(function, arguments..., receiver.sink());
  receiver.throw_if_refused();
}

// Calls WeirScan.scan or WeirTables.scan.
template <class Function, class Table>
void call_scan(Function scan, void* self, Table table, const Schema& columns,
               const std::optional<Match>& match, const BatchVisitor& visit) {
  auto match_columns = match ? export_schema(match->columns) : Owned<ArrowSchema>();
  auto match_rows = match ? export_batch(match->rows) : Owned<ArrowArray>();
  call_for_rows(columns, visit, scan, self, table, export_schema(columns).get(), match_columns.if_set(),
                match_rows.if_set());
}

}  // namespace weir
