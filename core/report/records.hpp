// What the control tables say of a pipeline's past.
#pragma once

#include "core/plan/session.hpp"

namespace weir::core {

// Of one dataset of one source. Times are 0 where unknown.
struct DatasetRecord {
  std::string dataset;
  std::string source;
  int64_t last_run = 0;
  Json last;  // Its entry in that run.
  int64_t last_checked = 0;
  int64_t last_changed = 0;
  int64_t rejected = 0;
};

struct Records {
  std::map<std::string, DatasetRecord> datasets;  // By scope.
  Json recent_runs = Json::array();               // The newest first, as are the rejects.
  Json recent_rejects = Json::array();
  Json months = Json::array();
  int64_t last_started = 0;
  int64_t last_succeeded = 0;
};

Records read_records(Session& session);

inline Json instant_or_null(int64_t micros) {
  return micros != 0 ? Json(format_timestamp(micros, true)) : Json();
}
inline int64_t instant_in(const Json& text) {
  return text.is_string() ? parse_timestamp(text.get<std::string>(), true).value_or(Micros()).value : 0;
}

}  // namespace weir::core
