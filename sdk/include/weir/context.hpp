// What the host offers to an open component.
#pragma once

#include <weir/work.hpp>

namespace weir {

class Context {
 public:
  explicit Context(const WeirOpen& request)
      : host_(request.host),
        pipeline_(string_or_empty(request.pipeline)),
        folder_(string_or_empty(request.folder)) {}

  const std::string& pipeline() const { return pipeline_; }
  // A path from the manifest, as the process can open it.
  std::string resolve(const std::string& path) const {
    return path.starts_with('/') || folder_.empty() ? path : folder_ + "/" + path;
  }

  void log(int32_t level, const std::string& message) const {
    host_->log(host_->self, level, message.c_str());
  }
  void warn(const std::string& message) const { log(WEIR_LOG_WARNING, message); }
  void verbose(const std::string& message) const { log(WEIR_LOG_VERBOSE, message); }
  bool cancelled() const { return host_->cancelled(host_->self) != 0; }
  void throw_if_cancelled() const {
    if (cancelled()) throw cancelled_error();
  }

  // Runs a statement through `run`, and tells the host how long it took.
  template <class Run>
  void timed(const std::string& statement, const Run& run) const {
    log(WEIR_LOG_TRACE, statement);
    const auto start = std::chrono::steady_clock::now();
    run();
    if (const auto* api =
            static_cast<const WeirStatements*>(host_->extension(host_->self, WEIR_STATEMENTS))) {
      const auto taken = std::chrono::steady_clock::now() - start;
      api->record(host_->self, statement.c_str(), taken / std::chrono::microseconds(1));
    }
  }

  // For all objects of this kind together, and for this one.
  int64_t shared_memory_bytes() const { return resources().memory_bytes(host_->self); }
  int64_t own_memory_bytes() const {
    return shared_memory_bytes() / resources().parallel_datasets(host_->self);
  }
  int threads() const { return resources().threads(host_->self); }
  std::string temporary_folder() const { return resources().temporary_folder(host_->self); }

  void visit_entries(const std::function<void(const char* key, const char* value)>& visit,
                     uint32_t dataset = 0) const {
    const auto visitor = visitor_for<WeirEntryVisitor>(visit);
    call(service<WeirState>(WEIR_STATE).entries, host_->self, dataset, &visitor);
  }
  void put_entry(const std::string& key, const std::string& value, uint32_t dataset = 0) const {
    call(service<WeirState>(WEIR_STATE).put, host_->self, dataset, key.c_str(), value.c_str());
  }
  void delete_entry(const std::string& key, uint32_t dataset = 0) const {
    call(service<WeirState>(WEIR_STATE).put, host_->self, dataset, key.c_str(), nullptr);
  }

  // See WeirRounding.
  int32_t rounding(uint32_t dataset) const {
    const auto* api = static_cast<const WeirRounding*>(host_->extension(host_->self, WEIR_ROUNDING));
    return api != nullptr ? api->of_times(host_->self, dataset) : WEIR_ROUND_NEVER;
  }

  // For stages; see WeirTables.
  std::optional<Schema> describe_table(const std::string& table, const Schema& expected) const {
    return call_for_schema(tables().describe, host_->self, table.c_str(), export_schema(expected).get());
  }
  Schema stored_types(const Schema& columns) const {
    return call_for_schema(tables().map_types, host_->self, export_schema(columns).get()).value_or(columns);
  }
  void scan_table(const std::string& table, const Schema& columns, const std::optional<Match>& match,
                  const BatchVisitor& visit) const {
    call_scan(tables().scan, host_->self, table.c_str(), columns, match, visit);
  }
  RowCount count_table(const std::string& table, const std::string& where_json,
                       const std::string& summed) const {
    if (!WEIR_HAS(WeirTables, &tables(), count)) throw bug_error("the host cannot count a table's rows");
    RowCount count;
    call(tables().count, host_->self, table.c_str(), where_json.c_str(), null_if_empty(summed), &count.rows,
         &count.sum);
    return count;
  }
  bool can_work_on(const std::string& table) const {
    int32_t can = 0;
    if (WEIR_HAS(WeirTables, &tables(), work)) call(tables().can_work, host_->self, table.c_str(), &can);
    return can != 0;
  }
  void work_on(const std::string& table, const WorkStep& step, const BatchVisitor& visit = {}) const {
    call_work(tables().work, host_->self, table.c_str(), step, visit);
  }

 private:
  template <class Api>
  const Api& service(const char* id) const {
    const void* api = host_->extension(host_->self, id);
    if (api == nullptr) throw bug_error(std::string("the host does not offer ") + id + " here");
    return *static_cast<const Api*>(api);
  }
  const WeirResources& resources() const { return service<WeirResources>(WEIR_RESOURCES); }
  const WeirTables& tables() const { return service<WeirTables>(WEIR_TABLES); }

  const WeirHost* host_;
  std::string pipeline_;
  std::string folder_;
};

}  // namespace weir
