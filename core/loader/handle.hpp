// Open plugin objects, as C++ classes.
#pragma once

#include <weir/dataset.hpp>

#include "core/loader/registry.hpp"
#include "core/loader/services.hpp"
#include "core/support/cancellation.hpp"

namespace weir::core {

// The members of WeirOpen.
struct OpenRequest {
  uint32_t flags = 0;
  std::string pipeline;
  std::string folder;
  std::string source_name;
  std::string database;
  std::string control_schema;
  std::string settings;
  std::string checkpoint;
  std::string target_id;
};

// For a component that does not declare WEIR_EXTENDED_TYPES.
Schema with_plain_types(Schema columns);

// Opens its object on first use, and again after a failure, since plugin.h allows no more calls to that one.
class Handle {
 public:
  Handle(PluginUse plugin, OpenRequest request, Environment& environment);
  ~Handle() { close(); }

  const Component& component() const { return *plugin_.component; }
  Services& services() { return services_; }
  void open();
  // Outside a call and a transaction. The next use opens it again.
  void close();
  // Of a source or a target. See WeirDigests.
  void digest(const Selection& table, const Json& where, const BatchVisitor& visit);

  // While it lives, the object logs under `label`, and is interrupted if that is cancelled.
  class CancelScope {
   public:
    CancelScope(Handle& handle, const std::string& label, const Cancellation& cancellation);

   private:
    std::optional<OnCancel> on_cancel_;
  };

 protected:
  // Calls `use` with the object. Faults of the plugin's are given its name.
  void with_object(const std::function<void(void*)>& use);
  // The same without the watchdog, for a `use` that starts its own, or that makes no call itself.
  void with_unwatched_object(const std::function<void(void*)>& use);
  // Null for a stage, which waits only for other objects.
  std::unique_ptr<Watchdog::Call> watch();
  template <class Function, class... Arguments>
  void invoke(Function function, Arguments... arguments) {
    with_object([&](void* object) { call(function, object, arguments...); });
  }
  template <class Api>
  Api extension(const char* id, const char* ability) const {
    if (const auto api = component().extension<Api>(id)) return *api;
    throw component().cannot(ability);
  }
  // Another object would not be in the transaction, so until it ends a failure is repeated.
  void set_in_transaction(bool is) { in_transaction_ = is; }
  bool in_transaction() const { return in_transaction_; }
  // NULL if it is not open.
  void* object() const { return object_; }
  // For a CrashContext.
  std::string worker() const;

 private:
  Error with_plugin_name(const Error& error) const;

  PluginUse plugin_;
  OpenRequest request_;
  Services services_;
  std::mutex cancel_mutex_;  // Keeps `cancel` away from an object that is being replaced.
  void* object_ = nullptr;
  bool open_ = false;
  std::atomic<bool> failed_ = false;
  std::optional<Error> failure_;
  std::atomic<bool> in_transaction_ = false;
  std::atomic<int> calls_ = 0;
};

using EventHandler = std::function<void(Event)>;

class SourceHandle : public Handle {
 public:
  using Handle::Handle;

  std::vector<Dataset> list();
  Dataset describe(const Selection& selection);
  uint32_t split(const Read& read);
  void read(const Read& read, const EventHandler& receive);
  // For the parts of a read, which must all find the same object, though one of them fails.
  void with_same_object(const std::function<void()>& work) {
    with_unwatched_object([&](void* /*object*/) { work(); });
  }
  void committed(uint32_t dataset, const std::string& checkpoint);
  void cleanup();
  // What is missing, and how to mend it.
  std::vector<std::pair<std::string, std::string>> check(const Read& read);
  std::optional<int64_t> lag();
  std::optional<int64_t> retained();
  void stop_following();

 private:
  WeirSourceApi api_ = component().api<WeirSourceApi>();
};

class StageHandle : public Handle {
 public:
  // `receive` gets what the stage emits.
  StageHandle(PluginUse plugin, OpenRequest request, Environment& environment, EventHandler receive)
      : Handle(std::move(plugin), std::move(request), environment), receiver_(std::move(receive)) {}

  void push(const Event& event);
  std::optional<Selection> next_read();

 private:
  WeirStageApi api_ = component().api<WeirStageApi>();
  Receiver receiver_;
};

class TargetHandle : public Handle {
 public:
  using Handle::Handle;

  TargetInfo info();
  Schema map_types(const Schema& columns);
  std::optional<Schema> describe(const Table& table);
  std::vector<Scope> load_scopes(const std::optional<std::string>& name);
  void load_entries(const std::string& scope, const EntryVisitor& visit);
  void set_up(const std::vector<std::string>& schemas);

  // Unless a transaction is open.
  void begin();
  void prepare(const Table& table, const Schema& columns);
  void write(const Table& table, int32_t operation, const Schema& columns, const Batch& batch);
  // If it fails, `counts` may still say what the commit did if it took effect.
  void commit(const std::vector<Scope>& scopes, TableCounts& counts);
  void abort();
  // Runs `work` between `begin` and `commit`.
  void transact(const std::vector<Scope>& scopes, const std::function<void()>& work = {});

  void scan(const Table& table, const Schema& columns, const std::optional<Match>& match,
            const BatchVisitor& visit);
  // See WeirCount. `stored` has the table's columns.
  RowCount count(const Table& table, const Schema& stored, const Json& where, const std::string& summed);
  // Nothing if the target cannot tell.
  std::optional<bool> has_rows(const Table& table);
  bool can_work(const Table& table);
  void work(const Table& table, const WorkStep& step, const BatchVisitor& visit = {});
  void make_latest_view(const Table& view, const Table& table, const std::string& column);
  void drop(const Table& table);
  Chores maintain(const Table& table);
  void set_details(const Table& table, const std::string& details, const std::string& former);
  void execute(const std::string& statement);

  // Between two transactions: lets other processes have the target, if only one can have it open.
  void let_go() {
    if (component().can(WEIR_TARGET_ONE_WRITER)) close();
  }

  // For the threads that share it.
  std::recursive_mutex& mutex() { return mutex_; }

 private:
  WeirTargetApi api_ = component().api<WeirTargetApi>();
  std::recursive_mutex mutex_;
};

}  // namespace weir::core
