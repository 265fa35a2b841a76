// The base classes of transforms and detectors. plugin.h's WeirStageApi has the rules.
#pragma once

#include <weir/component.hpp>
#include <weir/dataset.hpp>
#include <weir/rejection.hpp>

namespace weir {

// Each handler passes its event on, unless it is overridden.
class Stage : public Component {
 public:
  void push(const WeirEvent* from, const Output& out) {
    Event event = reader_.read(from);
    switch (event.kind) {
      case WEIR_EVENT_SCHEMA: on_schema(event.schema, event.flags, out); break;
      case WEIR_EVENT_ROWS: on_rows(event.batch, out); break;
      case WEIR_EVENT_REJECTED: on_rejected(event.rejection, out); break;
      case WEIR_EVENT_END: on_end(out); break;
      case WEIR_EVENT_CHECKPOINT:
        on_checkpoint(event, out);
        out.emit(std::move(event));
        break;
      default: on_other(event, out);
    }
  }

 protected:
  virtual void on_schema(const Schema& schema, uint32_t flags, const Output& out) {
    out.schema(schema, flags);
  }
  virtual void on_rows(const Batch& batch, const Output& out) { out.rows(batch); }
  virtual void on_rejected(const Rejection& rejection, const Output& out) { out.reject(rejection); }
  // Emits all that is held. The event is passed on afterwards: set its `checkpoint` to keep state.
  virtual void on_checkpoint(Event& /*event*/, const Output& /*out*/) {}
  // The end of a read that this stage asked for.
  virtual void on_end(const Output& /*out*/) {}
  // The edges of snapshots, and facts that this stage asked for.
  virtual void on_other(const Event& event, const Output& out) { out.emit(event); }

 private:
  EventReader reader_;
};

class Transform : public Stage {};

// Gets the whole dataset as a snapshot.
class Detector : public Stage {};

// See WeirDetectorPlan.
struct DetectorPlan {
  std::string instead{};
  std::string options{};
  std::string fingerprint{};
  std::string companion{};
  std::string note{};
};

// Finds another dataset of the same schema, with its columns.
using Catalog = std::function<std::optional<Dataset>(const std::string& name)>;

// Decides what is read; see WeirReads. Its class also has
// `static DetectorPlan plan(const Json& options, const Dataset& dataset, const Catalog& catalog)`.
class ReadingDetector : public Detector {
 public:
  virtual std::optional<Selection> next_read() = 0;
};

namespace detail {

template <std::derived_from<Stage> Class>
struct Binding<Class> {
  static constexpr int32_t kind = std::derived_from<Class, Detector> ? WEIR_DETECTOR : WEIR_TRANSFORM;

  static const WeirStageApi* api() {
    static const WeirStageApi table{
        sizeof(WeirStageApi), [](void* self, const WeirEvent* event, const WeirSink* sink, WeirError* error) {
          return guard(error, [&] { object_of<Class>(self).push(event, output_to(sink)); });
        }};
    return &table;
  }

  static const void* extension([[maybe_unused]] std::string_view id) {
    if constexpr (std::derived_from<Class, ReadingDetector>) {
      static const WeirReads table{sizeof(WeirReads), plan, next};
      if (id == WEIR_READS) return &table;
    }
    return nullptr;
  }

  static WeirStatus plan(const char* options, const WeirDataset* from, const WeirCatalog* catalog,
                         const WeirPlanVisitor* visitor, WeirError* error) {
    return guard(error, [&] {
      const Dataset dataset = import_dataset(known_part(from));
      const DetectorPlan made = Class::plan(Json::parse(options), dataset, [&](const std::string& name) {
        auto found = call_for_datasets(catalog->describe, catalog->self, from->schema_name, name.c_str());
        return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
      });
      const WeirDetectorPlan c{sizeof(WeirDetectorPlan),      null_if_empty(made.instead),
                               null_if_empty(made.options),   null_if_empty(made.fingerprint),
                               null_if_empty(made.companion), null_if_empty(made.note)};
      call(visitor->visit, visitor->self, &c);
    });
  }

  static WeirStatus next(void* self, const WeirSelectionVisitor* visitor, WeirError* error) {
    return guard(error, [&] {
      ReadingDetector& detector = object_of<Class>(self);
      if (const auto read = detector.next_read())
        call(visitor->visit, visitor->self, SelectionView(*read).get());
    });
  }
};

}  // namespace detail
}  // namespace weir
