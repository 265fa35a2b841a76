// The base class of sources. plugin.h's WeirSourceApi has the rules.
#pragma once

#include <weir/digests.hpp>
#include <weir/rejection.hpp>

namespace weir {

// What is missing, and how to mend it.
using Shortcomings = std::vector<std::pair<std::string, std::string>>;

// The constructor connects. A class offers an extension by having its public function:
//   void cleanup()
//   Shortcomings check(const Read&)
//   std::optional<int64_t> lag(), and with it std::optional<int64_t> retained()
//   void stop_following()
//   void digest(...): see digests.hpp
class Source : public Component {
 public:
  virtual std::vector<Dataset> list() = 0;
  // The default suits a source whose `list` gives the columns too.
  virtual Dataset describe(const Selection& wanted) {
    for (auto& dataset : list()) {
      if (dataset.schema_name == wanted.schema_name && dataset.name == wanted.name) return dataset;
    }
    throw config_error("the source has no dataset " + shown(wanted.name));
  }
  virtual void read(const Read& read, const Output& out) = 0;
  virtual void committed(uint32_t /*dataset*/, const std::string& /*checkpoint*/) {}
  virtual uint32_t split(const Read& /*read*/) { return 1; }
};

namespace detail {

inline Read import_read(const WeirRead* from) {
  const auto c = known_part(from);
  Read read{{}, c.part, c.part_count};
  for (uint32_t i = 0; i < c.dataset_count; ++i) {
    read.datasets.push_back(import_selection(known_part(c.datasets[i])));
  }
  return read;
}

template <std::derived_from<Source> Class>
struct Binding<Class> {
  static constexpr int32_t kind = WEIR_SOURCE;

  static Source& source(void* object) { return object_of<Class>(object); }

  static const WeirSourceApi* api() {
    static const WeirSourceApi table{
        .size = sizeof(WeirSourceApi),
        .list =
            [](void* self, const WeirDatasetVisitor* visitor, WeirError* error) {
              return guard(error, [&] {
                for (const auto& dataset : source(self).list()) visit_dataset(visitor, dataset);
              });
            },
        .describe =
            [](void* self, const WeirSelection* wanted, const WeirDatasetVisitor* visitor, WeirError* error) {
              return guard(error, [&] {
                visit_dataset(visitor, source(self).describe(import_selection(known_part(wanted))));
              });
            },
        .read =
            [](void* self, const WeirRead* read, const WeirSink* sink, WeirError* error) {
              return guard(error, [&] { source(self).read(import_read(read), output_to(sink)); });
            },
        .committed =
            [](void* self, uint32_t dataset, const char* checkpoint, WeirError* error) {
              return guard(error, [&] { source(self).committed(dataset, string_or_empty(checkpoint)); });
            },
        .split =
            [](void* self, const WeirRead* read, uint32_t* part_count, WeirError* error) {
              return guard(error, [&] { *part_count = source(self).split(import_read(read)); });
            },
    };
    return &table;
  }

  static WeirStatus check(void* self, const WeirRead* read, const WeirEntryVisitor* missing,
                          WeirError* error) {
    return guard(error, [&] {
      for (const auto& [what, remedy] : object_of<Class>(self).check(import_read(read)))
        call(missing->visit, missing->self, what.c_str(), remedy.c_str());
    });
  }

  static WeirStatus lag(void* self, int64_t* bytes, WeirError* error) {
    return guard(error, [&] { *bytes = object_of<Class>(self).lag().value_or(-1); });
  }

  static WeirStatus retained(void* self, int64_t* bytes, WeirError* error) {
    return guard(error, [&] {
      *bytes = -1;
      if constexpr (requires { &Class::retained; }) *bytes = object_of<Class>(self).retained().value_or(-1);
    });
  }

  static const void* extension([[maybe_unused]] std::string_view id) {
    if constexpr (requires { &Class::cleanup; }) {
      static const WeirCleanup table{sizeof(WeirCleanup), [](void* self, WeirError* error) {
                                       return guard(error, [&] { object_of<Class>(self).cleanup(); });
                                     }};
      if (id == WEIR_CLEANUP) return &table;
    }
    if constexpr (requires { &Class::check; }) {
      static const WeirCheck table{sizeof(WeirCheck), check};
      if (id == WEIR_CHECK) return &table;
    }
    if constexpr (requires { &Class::lag; }) {
      static const WeirLag table{sizeof(WeirLag), lag, retained};
      if (id == WEIR_LAG) return &table;
    }
    if constexpr (requires { &Class::stop_following; }) {
      static const WeirFollow table{sizeof(WeirFollow), [](void* self, WeirError* error) {
                                      return guard(error, [&] { object_of<Class>(self).stop_following(); });
                                    }};
      if (id == WEIR_FOLLOW) return &table;
    }
    if constexpr (requires { &Class::digest; }) {
      if (id == WEIR_DIGESTS) return digests_of<Class>();
    }
    return nullptr;
  }
};

}  // namespace detail
}  // namespace weir
