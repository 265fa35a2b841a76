// What all kinds of component share, and the macro that exports them.
#pragma once

#include <weir/context.hpp>
#include <weir/options.hpp>

namespace weir {

// A component's class returns this from `static About about()`.
struct About {
  std::string name;
  std::string summary;
  uint64_t capabilities = 0;
  // With initialisers, they can be left out under -Wextra.
  std::vector<Option> options{};
  std::vector<Option> dataset_options{};
};

// A component's class is constructed from this; see WeirOpen.
struct Setup {
  explicit Setup(const WeirOpen& request)
      : context(request),
        options(parse_object(string_or_empty(request.options))),
        read_only((request.flags & WEIR_OPEN_READ_ONLY) != 0),
        source_name(string_or_empty(request.source_name)),
        database(string_or_empty(request.database)),
        control_schema(string_or_empty(request.control_schema)),
        settings(parse_object(string_or_empty(request.settings))),
        checkpoint(string_or_empty(request.checkpoint)),
        target_id(string_or_empty(request.target_id)) {}

  Context context;
  Json options;
  bool read_only;
  std::string source_name;
  std::string database;
  std::string control_schema;
  Json settings;
  std::string checkpoint;
  std::string target_id;
};

// A class may also have `static void validate(const Json& options)`, which throws what is wrong with them.
class Component {
 public:
  Component() = default;
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;

  // Interrupts a blocking call. It comes from another thread.
  virtual void cancel() noexcept {}
};

namespace detail {

// Specialised for each kind, with `kind`, `api()` and `extension(id)`.
template <class Class>
struct Binding;

template <class Class>
Class& object_of(void* object) {
  return *static_cast<Class*>(object);
}

template <class Class>
const WeirComponent* describe_component() {
  static const About about = Class::about();
  static const std::string options = Option::schema_of(about.options).dump();
  static const std::string dataset_options = Option::schema_of(about.dataset_options).dump();
  static const WeirComponent description = [] {
    auto c = sized<WeirComponent>();
    c.kind = Binding<Class>::kind;
    c.name = about.name.c_str();
    c.summary = about.summary.c_str();
    c.capabilities = about.capabilities;
    c.options_schema = options.c_str();
    c.dataset_options_schema = dataset_options.c_str();
    c.api = Binding<Class>::api();
    if constexpr (requires { Class::validate(Json()); }) {
      c.validate = [](const char* given, WeirError* error) {
        return guard(error, [&] { Class::validate(Json::parse(given)); });
      };
    }
    c.open = [](const WeirOpen* request, void** object, WeirError* error) {
      return guard(error, [&] { *object = std::make_unique<Class>(Setup(known_part(request))).release(); });
    };
    c.cancel = [](void* object) { object_of<Class>(object).cancel(); };
    c.close = [](void* object) { delete static_cast<Class*>(object); };
    c.extension = [](const char* id) { return Binding<Class>::extension(id); };
    return c;
  }();
  return &description;
}

template <class... Classes>
const WeirPlugin* describe_plugin(const char* version) noexcept {
  try {
    static const std::array components{describe_component<Classes>()...};
    static const WeirPlugin plugin{sizeof(WeirPlugin), WEIR_ABI_MAJOR,    WEIR_ABI_MINOR,
                                   sizeof...(Classes), components.data(), version};
    return &plugin;
  } catch (...) {
    return nullptr;
  }
}

}  // namespace detail
}  // namespace weir

// Once in a library: WEIR_PLUGIN("1.0.0", MySource, MyTarget)
#define WEIR_PLUGIN(version, ...)                                      \
  extern "C" const WeirPlugin* weir_plugin_entry(uint32_t, uint32_t) { \
    return weir::detail::describe_plugin<__VA_ARGS__>(version);        \
  }
