#include "core/loader/services.hpp"

#include <malloc.h>

#include <filesystem>
#include <thread>

#include "core/support/log.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

Services& services(void* self) { return *static_cast<Services*>(self); }

// For calls that have no way to report a failure.
template <class Body>
void quietly(const Body& body) {
  auto ignored = sized<WeirError>();
  guard(&ignored, body);
}

EntryStore& entries_of(void* self, uint32_t dataset) {
  if (dataset >= services(self).entries.size())
    throw bug_error("state was used outside a read of that dataset");
  return *services(self).entries[dataset];
}

constexpr WeirResources resources_api{
    sizeof(WeirResources),
    [](void* self) { return services(self).environment.memory_for(services(self).kind); },
    [](void* self) { return services(self).environment.parallel_datasets.load(); },
    [](void*) { return std::max(1, static_cast<int32_t>(std::thread::hardware_concurrency())); },
    [](void* self) { return services(self).environment.temporary_folder().c_str(); },
};

constexpr WeirState state_api{
    sizeof(WeirState),
    [](void* self, uint32_t dataset, const WeirEntryVisitor* visitor, WeirError* error) {
      return guard(error, [&] {
        for (const auto& [key, value] : entries_of(self, dataset).stored())
          call(visitor->visit, visitor->self, key.c_str(), value.c_str());
      });
    },
    [](void* self, uint32_t dataset, const char* key, const char* value, WeirError* error) {
      return guard(error, [&] { entries_of(self, dataset).put(key, value); });
    },
};

constexpr WeirTables tables_api{
    sizeof(WeirTables),
    [](void* self, const char* table, const ArrowSchema* expected, const WeirSink* sink, WeirError* error) {
      return guard(error, [&] {
        if (auto stored = services(self).tables().describe(table, import_schema(expected)))
          output_to(sink).schema(*stored);
      });
    },
    [](void* self, const ArrowSchema* columns, const WeirSink* sink, WeirError* error) {
      return guard(
          error, [&] { output_to(sink).schema(services(self).tables().map_types(import_schema(columns))); });
    },
    [](void* self, const char* table, const ArrowSchema* columns, const ArrowSchema* match_columns,
       ArrowArray* match, const WeirSink* sink, WeirError* error) {
      return guard(error, [&] {
        const Output out = output_to(sink);
        services(self).tables().scan(table, import_schema(columns), import_match(match_columns, match),
                                     [&](const Batch& batch) { out.rows(batch); });
      });
    },
    [](void* self, const char* table, const char* where, const char* summed, int64_t* rows, uint64_t* sum,
       WeirError* error) {
      return guard(error, [&] {
        const RowCount count =
            services(self).tables().count(table, Json::parse(where), string_or_empty(summed));
        *rows = count.rows;
        *sum = count.sum;
      });
    },
    [](void* self, const char* table, int32_t* can, WeirError* error) {
      return guard(error, [&] { *can = services(self).tables().can_work(table) ? 1 : 0; });
    },
    [](void* self, const char* table, const WeirWorkStep* step, const WeirSink* sink, WeirError* error) {
      return guard(error, [&] {
        const Output out = output_to(sink);
        services(self).tables().work(table, import_work_step(step),
                                     [&](const Batch& batch) { out.rows(batch); });
      });
    },
};

constexpr WeirStatements statements_api{
    sizeof(WeirStatements),
    [](void* self, const char* text, int64_t microseconds) {
      quietly([&] {
        services(self).environment.statements.lock()->push_back(
            {services(self).label.get(), masked(text), now_micros(), microseconds});
      });
    },
};

constexpr WeirRounding rounding_api{
    sizeof(WeirRounding),
    [](void* self, uint32_t dataset) -> int32_t {
      // A target's scan reads what others may have stored, and drops the digits that Weir never wrote.
      if (services(self).kind == WEIR_TARGET) return WEIR_ROUND_DOWN;
      return dataset < services(self).roundings.size() ? services(self).roundings[dataset] : WEIR_ROUND_NEVER;
    },
};

const void* find_extension(void* self, const char* wanted) {
  const std::string_view id = wanted;
  if (id == WEIR_RESOURCES) return &resources_api;
  if (id == WEIR_ROUNDING) return &rounding_api;
  if (id == WEIR_STATE && services(self).kind != WEIR_TARGET) return &state_api;
  if (id == WEIR_TABLES && services(self).tables) return &tables_api;
  if (id == WEIR_STATEMENTS && services(self).environment.logs_statements()) return &statements_api;
  return nullptr;
}

// Runs that overlap have the same one, since a plugin may keep one database for the whole process in it.
std::shared_ptr<TemporaryFolder> shared_folder(bool keep) {
  static const Locked<std::map<bool, std::weak_ptr<TemporaryFolder>>> folders;
  const auto known = folders.lock();
  auto folder = (*known)[keep].lock();
  if (!folder || !std::filesystem::exists(folder->path()))
    (*known)[keep] = folder = std::make_shared<TemporaryFolder>(keep);
  return folder;
}

}  // namespace

Environment::Environment(int64_t memory_bytes, bool keep_temporary, bool log_statements)
    : memory_bytes_(memory_bytes), folder_(shared_folder(keep_temporary)), log_statements_(log_statements) {
  // By default each thread gets a heap of its own, and what one frees is of no use to the others.
  constexpr int64_t bytes_per_heap = 500'000'000;
  mallopt(M_ARENA_MAX, static_cast<int>(std::max<int64_t>(1, memory_bytes / bytes_per_heap)));
}

void EntryStore::put(const char* key, const char* value) {
  if (key == nullptr || !is_utf8(key) || !is_utf8(string_or_empty(value)))
    throw bug_error("a state entry is not UTF-8 text");
  (*changes_.lock())[key] = value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Services::Services(Environment& run_environment, int32_t component_kind)
    : environment(run_environment), kind(component_kind) {
  host_.self = this;
  host_.log = [](void* self, int32_t level, const char* message) {
    quietly([&] {
      if (level == WEIR_LOG_TRACE) services(self).activity.set(string_or_empty(message));
      log(level, services(self).label.get() + ": " + string_or_empty(message));
    });
  };
  host_.cancelled = [](void* self) { return services(self).cancelled ? 1 : 0; };
  host_.extension = find_extension;
}

}  // namespace weir::core
