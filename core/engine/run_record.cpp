#include "core/engine/run_record.hpp"

#include <format>
#include <random>

#include "core/engine/control_tables.hpp"
#include "core/support/log.hpp"

namespace weir::core {
namespace {

ControlRows run_row(const RunResult& run) {
  const Json json = to_json(run);
  std::vector<std::string> row{run.pipeline, run.id, format_timestamp(run.started_at, true),
                               format_timestamp(now_micros(), true), json.at("status")};
  for (const char* count : {"read", "bytes", "inserted", "updated", "deleted", "rejected"}) {
    int64_t total = 0;
    for (const Json& dataset : json.at("datasets")) total += dataset.at(count).get<int64_t>();
    row.push_back(std::to_string(total));
  }
  row.push_back(first_error(json));
  row.push_back(json.at("datasets").dump());
  ControlRows rows(control_tables().runs);
  rows.add(row);
  return rows;
}

}  // namespace

std::string new_run_id() {
  std::random_device random;
  return std::format("{:08x}{:08x}", random(), random());
}

// A cancelled run is recorded too, so no cancel reaches this.
void record_run(Session& session, const RunResult& run, bool target_is_set_up) {
  TargetHandle& target = session.connections().target();
  const Cancellation never;
  const Handle::CancelScope scope(target, run.pipeline, never);
  ControlRows statements(control_tables().statements);
  for (const Statement& one : session.environment().statements.take()) {
    const std::string dataset = one.label.substr(std::min(one.label.size(), run.pipeline.size() + 2));
    statements.add({run.pipeline, run.id, dataset, format_timestamp(one.ended_at, true),
                    format_decimal(one.microseconds, 6), one.text});
  }
  try {
    if (!target_is_set_up) {
      target.set_up({});
      create_control_tables(session, target);
    }
    target.transact({}, [&] {
      run_row(run).write_to(target, session.naming());
      statements.write_to(target, session.naming());
    });
  } catch (const Error& error) {
    warn_not_recorded(run, error.what());
  }
}

void warn_of_rejects(const std::string& label, int64_t rows) {
  if (rows > 0)
    log(WEIR_LOG_WARNING,
        std::format("{}: rows set aside in {}: {}", label, control_tables().rejects.name, rows));
}

void warn_not_recorded(const RunResult& run, const std::string& cause) {
  log(WEIR_LOG_WARNING, run.pipeline + ": the run could not be recorded: " + cause);
}

}  // namespace weir::core
